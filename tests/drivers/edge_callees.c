#include <fenv.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include "edges.h"

// Arithmetic.

int Add(int a, int b) { return a + b; }
void AddInto(int a, int b, int* sum) { *sum = a + b; }
int IsLess(int a, int b) { return a < b; }
int Absolute(int x) { return abs(x); }
char* Advance(char* start, unsigned long bytes) { return start + bytes; }
void* ContainerOf(void* link, long offset) { return (char*)link - offset; }
unsigned LowBits(unsigned bits) { return (1U << bits) - 1; }
int Truncate(double x) { return (int)x; }
int IsNan(double x) { return x != x; }
double Divide(double a, double b) { return a / b; }
void SetRounding(int mode) { fesetround(mode); }

double FastRatio(double a, double b) {
#pragma float_control(precise, off)
  return a / b;
}

// Declarations and attributes.

long notes;

int Look(long is_set, long* found) {
  if (is_set) *found = notes++;
  return is_set != 0;
}

__attribute__((noinline)) void NoteIf(int is_set, long value) {
  for (volatile int i = 0; i < 2; ++i) {
#define FOUR_TIMES(step) step step step step
    FOUR_TIMES(FOUR_TIMES(if (is_set) notes = notes * 31 % 1009 + value;))
  }
}

static int Compare(const void* a, const void* b) { return *(const char*)a - *(const char*)b; }
void Sort(char* bytes, unsigned long length) { qsort(bytes, length, 1, Compare); }

__attribute__((nonnull)) void Remember(const long* place, const long** where) { *where = place; }

int TakesSigned(signed char value) { return value; }
long Scale(long by, long x) { return by * x; }

__attribute__((const)) long NextTicket(void);
long FirstTicket(void) { return NextTicket(); }

long Apply(long (*function)(long), long x) {
  __asm__ volatile("/* notes */");  // With the name of a symbol here, calls go to the host.
  return function(x);
}

extern const long setting;
long ReadSetting(void) { return setting; }

static long pool[4];
__attribute__((noinline)) void* FromPool(unsigned long bytes) {
  for (volatile int i = 0; i < 2; ++i) {
    FOUR_TIMES(FOUR_TIMES(notes = notes * 31 % 1009 + (long)bytes;))
  }
  pool[0] = 0;
  return &pool[1];
}
void ToPool(void* block, long mark) { ((long*)block)[-1] = mark; }
long MarkInPool(void) { return pool[0]; }

struct Row {
  long count;
  long cells[1];
};
long LastCell(const struct Row* row) { return row->cells[row->count - 1]; }

unsigned FirstBytes(const char* text, long length) { return *(const unsigned*)text & ((1U << 8 * length) - 1); }

// Frames.

long SizeOfObject(const char* object) { return (long)__builtin_object_size(object, 0); }
void* Caller(void) { return __builtin_return_address(0); }
void* TopOfStack(void) { return __builtin_frame_address(0); }

long UseStack(long bytes) {
  volatile char* scratch = __builtin_alloca((unsigned long)bytes);
  scratch[0] = 1;
  return scratch[0];
}

void CountAndJump(long* counter, long count, jmp_buf back) {
  *counter += count;
  if (count > 0) longjmp(back, 1);
}

// Calls as barriers.

int is_over;
volatile long rounds;

int IsOver(void) { return is_over; }
void Barrier(void) {}
void Relax(long round) {}
long Work(long i) { return is_over ? -1 : i; }

void EndWait(void) {
  while (rounds < 3) continue;
  is_over = 1;
}

void Release(void) { rounds = 0; }

void Wipe(void* secret, unsigned long bytes) { memset(secret, 0, bytes); }

__attribute__((noinline)) void WipeApart(void* secret, unsigned long bytes) { memset(secret, 0, bytes); }

int HasNext(const long* range) { return range[0] < range[1]; }
long TakeNext(long* range) { return range[0]++; }

// Kernels that cannot be copied.

long HasTracePoint(long constant, long x) {
  __asm__ volatile("990: nop\n.pushsection .note.probes, \"\", %note\n.8byte 990b\n.popsection");
  return constant + x;
}

__attribute__((naked)) long IsNaked(long constant, long x) {
#ifdef __x86_64__
  __asm__("lea (%rdi, %rsi), %rax\nret");
#else
  __asm__("add x0, x0, x1\nret");
#endif
}

long HasAssemblyWithALabel(long constant, long x) {
  __asm__ volatile("only_once:");
  return constant + x;
}

int IsDefinedInAnotherWay(int constant, int x) { return constant + x; }
