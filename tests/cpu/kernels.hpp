#pragma once

#include <array>
#include <boost/hana/define_struct.hpp>
#include <cstdint>
#include <functional>
#include <hotforge/view.hpp>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace kernels {

struct Empty {};

struct Affine {
  BOOST_HANA_DEFINE_STRUCT(Affine, (std::int8_t, shift), (double, scale), (std::array<short, 2>, pair));
};

/// `offset` is not in the key.
struct PartlyKeyed {
  BOOST_HANA_DEFINE_STRUCT(PartlyKeyed, (long, scale), (char, sign));
  char offset;
};

enum class Op : std::uint8_t { kPush, kInput, kAdd, kMultiply, kNegate, kMax };
struct Step {
  BOOST_HANA_DEFINE_STRUCT(Step, (Op, op), (int, operand));
};

struct KernelError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

using Matrix = hotforge::View<const float, 2>;

// Arguments and results.
double Mixed(Empty, bool flag, std::int8_t small, Affine affine, std::string_view text, const std::vector<int>& list,
             float x);
long Partly(std::span<const PartlyKeyed> items, PartlyKeyed one);
std::string Repeat(std::string_view text, int times);
std::string_view Tail(std::string_view text, std::size_t from);
std::unique_ptr<int> AddInto(std::unique_ptr<int> box, int amount, int& calls);
bool IsEven(int n) noexcept;
int FortyTwo();
template <class T>
T Twice(T x) {
  return x + x;
}

// Unusual hosts and constants.
double Root(double x);
double StrictQuotient(double x, double y);
std::uint64_t CostlyLastArm(std::uint64_t x, std::span<const int> codes);
int SumOfCoroutine(int count);
std::uint64_t NestedSteps(std::uint64_t x, std::span<const int> codes);

// Speed traps.
void Convolve(const float* x, float* y, long n, std::span<const float> taps);
void Product(Matrix a, Matrix b, float* c);
long Interpret(std::span<const Step> program, long x);
float Transcendental(float x, float y);
double LiteralMath(double x);

// State.
extern int shared_counter;
extern const std::vector<int> kConstructed;
int InOtherFile(int x);
int BumpShared(int by);
int BumpPrivate(int by);
int BumpStaticLocal(int by);
int BumpThreadLocal(int by);
int ReadConstructed(int i);
int ReadPrivateConstructed(int i);
int CallOtherFile(int x);
int ThrowIfNegative(int x);
int CatchFromHost(int x);

// Addresses.
int Successor(int x);
bool IsSuccessor(int (*function)(int));
using Callback = int (*)(int);
void FillWithSuccessor(std::span<Callback> callbacks);
void StoreSuccessorAt(std::uintptr_t handle);
void StoreSuccessorInHost();
void StorePrivateAt(std::uintptr_t handle);
struct Stage {
  Callback callback;
};
void CopyStage(Stage* stage, int index);
const char* SignName(int x);
std::string_view FirstWord(std::string_view text);
int ThrowPrivateType(int x);
bool CatchesPrivateType(const std::function<void()>& thrower);
int Print(char* buffer, int x);

struct Label {
  const char* text;
};
struct Callbacks {
  const char* name;
  int (*check)(int);
};
/// Another file defines these four, so the kernels cannot see that the address is kept.
extern const void* kept_by_host;
void Keep(const void* address);
Callback& CallbackOfHost();
bool AreSame(const void* a, const void* b);
bool TagsAreSame();
int RunThreaded(const void** labels, int x);
int KeepInterpreter(int program);
const char* DigitName(int digit);
Label LabelAt(int i, int offset);
void FillLabels(Label* labels, int count);
std::uintptr_t LiteralAsNumber();
void KeepLiteral();
int KeepCallbacks(int n);
void KeepFromHelper(std::string_view text);
bool StartsAt(std::string_view text, const char* start);
double KeepAndScale(const Affine& affine, double x);

}  // namespace kernels
