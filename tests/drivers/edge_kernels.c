#include <fenv.h>
#include <setjmp.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "edges.h"

// Each callee is declared where it is used, since several of the declarations differ from the definitions.

int Add(int a, int b);
long TestsSumForOverflow(long step, long x) { return Add((int)x, (int)step) < (int)x; }

void AddInto(int a, int b, int* sum);
long TestsStoredSumForOverflow(long step, long x) {
  int sum;
  AddInto((int)x, (int)step, &sum);
  return sum < (int)x;
}

int IsLess(int a, int b);
long HasItsSumTested(long step, long x) { return IsLess((int)x + (int)step, (int)x); }

int Absolute(int x);
long TestsAbsoluteValue(long unused, long x) { return Absolute((int)x) < 0; }

char* Advance(char* start, unsigned long bytes);
long TestsPointerForWrap(long step, long x) { return Advance((char*)x, (unsigned long)step) < (char*)x; }

struct Item {
  long value;
  void* link;
};
void* ContainerOf(void* link, long offset);
long WalksListByItsLinks(long unused, long length) {
  static struct Item items[2] = {{1, &items[1].link}, {2, NULL}};
  const long offset = offsetof(struct Item, link);
  long sum = 0;
  void* link = length > 0 ? &items[0].link : NULL;
  for (struct Item* item; item = ContainerOf(link, offset), ContainerOf(item, -offset) != NULL; link = item->link) {
    sum += item->value;
  }
  return sum;
}

unsigned LowBits(unsigned bits);
long ShiftsByTheWidth(long bits, long x) { return x + LowBits((unsigned)bits); }

int Truncate(double x);
long TestsConversion(long exponent, long x) {
  const double value = (double)(1L << exponent);
  return Truncate(value) == value ? -x : x;
}

double FastRatio(double a, double b);
long TestsFastResultForNan(long unused, long x) { return __builtin_isnan(FastRatio((double)x, (double)(x & 2))); }

int IsNan(double x);
long HasFastResultTested(long unused, long x) {
#pragma float_control(precise, off)
  return IsNan((double)x / (double)(x & 2));
}

double Divide(double a, double b);
void SetRounding(int mode);
long DividesInTwoRoundingModes(long by, long x) {
  SetRounding(FE_DOWNWARD);
  const double low = Divide((double)x, (double)by);
  SetRounding(FE_UPWARD);
  const double high = Divide((double)x, (double)by);
  SetRounding(FE_TONEAREST);
  return low < high;
}

extern long notes;
int Look(long is_set, long* found);
void NoteIf(int is_set, long value);
long PassesUnsetValue(long unused, long is_set) {
  long found;
  const long before = notes = 0;
  const int was_found = Look(is_set, &found);
  NoteIf(was_found, found);
  return notes - before;
}

char* volatile no_bytes;
void Sort(char* bytes, unsigned long length);
long PassesNullWithNoLength(long unused, long length) {
  char* bytes = no_bytes;
  Sort(bytes, (unsigned long)length);
  return bytes == NULL;
}

void Remember(const long* place, const long** where);
long PassesNullToNonnull(long unused, long is_null) {
  const long* remembered;
  Remember(is_null ? NULL : &notes, &remembered);
  return remembered == NULL;
}

int TakesSigned(unsigned char value);
long PassesWithAnotherSign(long value, long unused) { return TakesSigned((unsigned char)value); }

long Scale();
long CallsWithoutPrototype(long value, long x) { return Scale(value, x); }

// Assembly that names a symbol keeps calls of this in the host.
long tickets;
__attribute__((weak)) long NextTicket(void) {
  __asm__ volatile("/* tickets */");
  return ++tickets;
}
long FirstTicket(void);
__attribute__((noinline)) static long TwoTickets(long x) { return x * (NextTicket() - NextTicket()); }
long CallsWhatAnotherFileTakesForConst(long x, long unused) { return (FirstTicket() < 0) + TwoTickets(x); }

__attribute__((nothrow)) long Apply(long (*function)(long), long x);
long CallsBackThroughNothrow(long (*function)(long), long x) { return Apply(function, x) + 1; }

long setting;
long ReadSetting(void);
long ReadsThroughConstView(long unused, long x) {
  setting = 1;
  const long first = ReadSetting();
  setting = x;
  return 100 * first + ReadSetting();
}

__attribute__((malloc, alloc_size(1))) void* FromPool(unsigned long bytes);
void ToPool(void* block, long mark);
long MarkInPool(void);
long FreesIntoPool(long mark, long unused) {
  ToPool(FromPool(8), mark);
  return MarkInPool();
}

long LastCell(const void* row);
long ReadsTrailingArray(long count, long x) {
  const long row[4] = {count, x, x + 1, x + 2};
  return LastCell(row);
}

unsigned FirstBytes(const char* text, long length);
long ReadsWholeWord(long length, long x) {
  const char text[3] = {(char)x, 2, 3};
  return FirstBytes(text, length);
}

long SizeOfObject(const char* object);
long AsksForObjectSize(long unused, long x) {
  const char object[16] = {(char)x};
  return SizeOfObject(object);
}

void* Caller(void);
long AsksForReturnAddresses(long unused, long x) { return Caller() != Caller(); }

void* TopOfStack(void);
long AsksForTopOfStack(long unused, long x) {
  volatile long root = x;
  return (uintptr_t)TopOfStack() < (uintptr_t)&root && (uintptr_t)TopOfStack() < (uintptr_t)__builtin_frame_address(0);
}

long UseStack(long bytes);
long AllocatesInLoop(long bytes, long times) {
  long sum = 0;
  for (long i = 0; i < times; ++i) sum += UseStack(bytes + i % 2);
  return sum;
}

void CountAndJump(long* counter, long count, jmp_buf back);
long CountsUntilLongjmp(long count, long x) {
  jmp_buf back;
  long counter = x;
  CountAndJump(&counter, 0, back);
  if (setjmp(back) != 0) return counter;
  CountAndJump(&counter, count, back);
  return -1;
}

extern int is_over;
extern volatile long rounds;
static long EndOfWait(void) { return rounds = 0, __atomic_exchange_n(&is_over, 0, __ATOMIC_SEQ_CST); }

int IsOver(void);
long WaitsThroughGetter(long unused, long x) {
  while (!IsOver()) rounds += 1;
  return EndOfWait();
}

void Relax(long round);
long WaitsWithEmptyCall(long unused, long x) {
  while (!is_over) Relax(rounds += 1);
  return EndOfWait();
}

long Work(long i);
long WorksUntilCancelled(long unused, long x) {
  for (long i = 0; i < 1L << 60; ++i) {
    if (Work(rounds = i) < 0) break;
  }
  return EndOfWait();
}

long WaitsForEvent(long unused, long events) {
  while (events > 0) rounds += 1, events -= IsOver();
  return EndOfWait();
}

void Barrier(void);
void Release(void);
long PublishesInOrder(long unused, long x) {
  notes = 11;
  Barrier();
  notes = 22;
  Release();
  return notes = 33;
}

void Wipe(void* secret, unsigned long bytes);
long WipesSecret(long bytes, long x) {
  char* secret = (char*)x;
  Wipe(secret, (unsigned long)bytes);
  free(secret);
  return 0;
}

void WipeApart(void* secret, unsigned long bytes);
long WipesLocalSecret(long bytes, long x) {
  char secret[32];
  const int length = snprintf(secret, sizeof secret, "%ld", x);
  WipeApart(secret, (unsigned long)bytes);
  return length;
}

int HasNext(const long* range);
long TakeNext(long* range);
long SumsThroughIterator(long unused, long count) {
  long range[2] = {0, count};
  long sum = 0;
  while (HasNext(range)) sum += TakeNext(range);
  return sum;
}
