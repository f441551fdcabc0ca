// These take the place of the C library's functions, but only in the shared object that they are linked into. Their
// results are unlike the library's on purpose.
#include <stddef.h>

#pragma GCC visibility push(hidden)

long own_calls;
static char arena[256];

double exp(double x) { return 1000 + x; }
float expf(float x) { return 2000 + x; }
double tanh(double x) { return 3000 + x; }
double fmod(double x, double y) { return 4000 + x + y; }
double ldexp(double x, int exponent) { return 6000 + x + exponent; }
double __wrap_log(double x) { return 5000 + x; }

void* memcpy(void* to, const void* from, size_t bytes) {
  for (size_t i = 0; i < bytes; ++i) ((volatile char*)to)[i] = ((const char*)from)[i];
  return ++own_calls, to;
}

void* malloc(size_t bytes) { return ++own_calls, arena; }
void* __wrap_realloc(void* block, size_t bytes) { return own_calls += 2, arena; }
int printf(const char* format, ...) { return ++own_calls, 0; }
