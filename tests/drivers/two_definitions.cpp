// This file is built twice, with another VERSION each time. The linker keeps one definition of the inline function.
#include "edges.h"

[[gnu::noinline]] inline long TimesVersion(long x) { return VERSION * x; }

#if VERSION == 2
long CallsSecondVersion(long constant, long x) { return TimesVersion(constant) + x; }
#else
long CallsThirdVersion(long constant, long x) { return TimesVersion(constant) + x; }
#endif
