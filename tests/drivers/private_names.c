#include "private_names.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern long own_calls;
void Wipe(void* block, size_t bytes);
void* volatile kept;

long CallsOwnExp(long constant, long x) { return (long)exp((double)(constant + x)); }

long CallsOwnExpOfFloats(long constant, long x) {
#pragma float_control(precise, off)
  return (long)expf((float)(constant + x));
}

long CallsOwnTanh(long constant, long x) { return (long)tanh((double)constant) + x; }
long CallsOwnFmod(long constant, long x) { return (long)fmod((double)x, (double)constant); }
long CallsOwnLdexp(long constant, long x) { return (long)ldexp((double)x, (int)(constant + x)); }
long CallsWrappedLog(long constant, long x) { return (long)log((double)(constant + x)); }

long CountsOwnMemcpy(long constant, long bytes) {
  static char from[64];
  static char to[64];
  *(volatile long*)&own_calls = 0;
  kept = from;
  kept = memcpy(to, from, (size_t)(constant + bytes));
  return *(volatile long*)&own_calls;
}

long CountsOwnMalloc(long bytes, long x) {
  *(volatile long*)&own_calls = 0;
  void* block = malloc((size_t)bytes);
  Wipe(block, (size_t)bytes);
  kept = block;
  return *(volatile long*)&own_calls;
}

long CountsOwnRealloc(long old_block, long bytes) {
  *(volatile long*)&own_calls = 0;
  kept = realloc((void*)old_block, (size_t)bytes);
  return *(volatile long*)&own_calls;
}

long CountsOwnPrintf(long is_short, long x) {
  own_calls = 0;
  printf(is_short ? "\n" : "%ld\n", x);
  return own_calls;
}
