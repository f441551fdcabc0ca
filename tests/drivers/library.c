#include "library.h"

#include <setjmp.h>
#include <stdarg.h>

int shared_number;
__thread long per_thread_in_library;

// world.cpp has a static of the same name.
static long count;

int SeesConstant(long value) { return __builtin_constant_p(value); }

static volatile long sink;

// It is far too large to inline.
__attribute__((noinline)) int LargeSeesConstant(long value, long x) {
#define FOUR_TIMES(step) step step step step
  FOUR_TIMES(FOUR_TIMES(FOUR_TIMES(sink = x = x * 31 % 1009 + value;)))
  return __builtin_constant_p(value);
}

int WidthIsConstant(const struct Extent* extent) {
  for (int i = 0; i < 4; ++i) {
    FOUR_TIMES(FOUR_TIMES(sink = sink * 3 % 1009;))
  }
  const long width = extent->width;
  return __builtin_constant_p(width);
}

__attribute__((noinline)) long ClearCopy(struct Extent extent) {
  volatile long* width = &extent.width;
  const long before = *width;
  *width = 0;
  return before + *width;
}

long CountInLibrary(void) { return ++count; }

int ReadSharedNumber(void) { return shared_number; }

long BumpPerThreadInLibrary(long by) { return per_thread_in_library += by; }

int CallBack(int (*function)(int), int x) { return function(x) + 1; }

long SumOfArguments(int number, ...) {
  va_list arguments;
  va_start(arguments, number);
  long sum = 0;
  for (int i = 0; i < number; ++i) sum += va_arg(arguments, long);
  va_end(arguments);
  return sum;
}

int JumpBack(int times) {
  jmp_buf start;
  volatile int passes = 0;
  if (setjmp(start) < times) longjmp(start, ++passes);
  return passes;
}

// Nothing defines this, so a call with a constant index that is too large fails to link, as in many C libraries.
void IndexIsTooLarge(void);

__attribute__((noinline)) static void ReportIndex(void) { IndexIsTooLarge(); }

int CheckedIndex(int index) {
  if (__builtin_constant_p(index) && index > 9) ReportIndex();
  return index;
}

// This is not the C library's function of that name.
__attribute__((noinline)) static int free(int* counter) { return ++*counter; }  // NOLINT

int ReleaseTwice(int x) {
  free(&x);
  return free(&x);
}

// With -fwrapv, which the library is built with, this is false at the largest int.
int NextIsLarger(int x, int step) { return x + step > x; }

__attribute__((weak)) int Replaceable(int x) { return -x; }
