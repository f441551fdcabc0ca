#include "library.h"

int ForeignSeesConstant(long value) { return __builtin_constant_p(value); }

int Replaceable(int x) { return 100 * x; }
