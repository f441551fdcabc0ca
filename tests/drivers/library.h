// A C library that knows nothing of Hotforge. A driver builds library.c, and plain Clang builds foreign.c.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

struct Extent {
  long width;
  long height;
  long depth;
};

extern int shared_number;
extern __thread long per_thread_in_library;

int SeesConstant(long value);
int LargeSeesConstant(long value, long x);
int WidthIsConstant(const struct Extent* extent);
long ClearCopy(struct Extent extent);
long CountInLibrary(void);
int ReadSharedNumber(void);
long BumpPerThreadInLibrary(long by);
int CallBack(int (*function)(int), int x);
long SumOfArguments(int count, ...);
int JumpBack(int times);
int CheckedIndex(int index);
int ReleaseTwice(int x);
int NextIsLarger(int x, int step);
int Replaceable(int x);

int ForeignSeesConstant(long value);

#ifdef __cplusplus
}
#endif
