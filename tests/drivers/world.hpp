// Ordinary C++ that knows nothing of Hotforge. A driver builds it into a shared object, and the test `flags` builds
// that again in many ways.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <typeinfo>

namespace world {

// Variables.
long Count(int by);
long BothCounts(int by);
long Ticket(int step);
int ConstructedAt(int index);
int Toggle(int unused);
int WriteThenReadElsewhere(int value);
long BumpPerThread(int by);
std::size_t GrowPerThread(int by);

// Addresses.
const char* Suffix(int from);
const int* PrimeAt(int index);
using Step = int (*)(int);
Step StepFor(int which);
bool IsFirstStep(Step step, int unused);
const std::type_info* TypeOfShape(int sides);
std::string_view Tail(std::string_view text, std::size_t from);

// Exceptions.
int ThrowPrivate(int x);
int CatchPrivate(int (*thrower)(int), int x);
int CatchThroughC(int x);

// Computed `goto`.
long RunOpcodes(const unsigned char* code, long step);
using Threaded = std::array<const void*, 4>;
long RunThreaded(Threaded* code, bool translate, long step);
long RunInlineOpcodes(const unsigned char* code, long step);

// Each of these returns 1 if the constant reached a `__builtin_constant_p` in another function.
int ThroughSmallCall(long value);
int ThroughTwoLargeCalls(long value, long x);
int ThroughLocalStruct(long value);
int ThroughResult(long value);
int ThroughTable(int which, long value);
int ThroughRecursion(long value, int depth);
int ThroughForeignCall(long value);

// Calls that are not plain.
long PassByValue(long width);
long PassVariadic(long value);
long PassPairs(long value);
int CallReplaceable(int x);
int SumOfCoroutine(int last);
long AddAtomically(long* total, long amount);

// Floating point.
double MultiplyAdd(double x, double y, double z);
#ifdef __x86_64__
double MultiplyAddWithFma(double x, double y, double z);
float PassWideVectors(const float* values, int scale);
double KeepVectorsAcrossCall(const double* values, int rounds);
#elif defined(__aarch64__)
float SumInScalableVectors(const float* values, long count);
#endif
long double Polynomial(long double x, int degree);
double Powers(double x, double y, int n);
float Transcendental(float x, float y);

}  // namespace world
