#include "kernels.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <coroutine>
#include <cstdio>
#include <hotforge/cpu/kernel.hpp>
#include <iostream>  // For its global constructor.

namespace kernels {

double Mixed(Empty /*unused*/, bool flag, std::int8_t small, Affine affine, std::string_view text,
             const std::vector<int>& list, float x) {
  const double sum = small + affine.shift + affine.pair[1] + text.back() + list.back();
  return (flag ? sum : -sum) * affine.scale * x;
}
HOTFORGE_KERNEL(Mixed);

long Partly(std::span<const PartlyKeyed> items, PartlyKeyed one) {
  long sum = one.scale * one.offset;
  for (const PartlyKeyed& item : items) sum += item.scale * item.offset;
  return sum;
}
HOTFORGE_KERNEL(Partly);

std::string Repeat(std::string_view text, int times) {
  std::string out;
  for (int i = 0; i < times; ++i) out += text;
  return out;
}
HOTFORGE_KERNEL(Repeat);

std::string_view Tail(std::string_view text, std::size_t from) { return text.substr(from); }
HOTFORGE_KERNEL(Tail);

std::unique_ptr<int> AddInto(std::unique_ptr<int> box, int amount, int& calls) {
  ++calls;
  *box += amount;
  return box;
}
HOTFORGE_KERNEL(AddInto);

bool IsEven(int n) noexcept { return n % 2 == 0; }
HOTFORGE_KERNEL(IsEven);

int FortyTwo() { return 42; }
HOTFORGE_KERNEL(FortyTwo);

HOTFORGE_KERNEL(Twice<float>);

void Convolve(const float* __restrict x, float* __restrict y, long n, std::span<const float> taps) {
  for (long i = 0; i < n; ++i) {
    float sum = 0;
    const float* sample = x + i;
    for (const float tap : taps) sum += tap * *sample++;
    y[i] = sum;
  }
}
HOTFORGE_KERNEL(Convolve);

void Product(Matrix a, Matrix b, float* __restrict c) {
  for (long i = 0; i < a.extents[0]; ++i) {
    for (long j = 0; j < b.extents[1]; ++j) {
      float sum = 0;
      for (long k = 0; k < a.extents[1]; ++k) sum += a.data[i * a.extents[1] + k] * b.data[k * b.extents[1] + j];
      c[i * b.extents[1] + j] = sum;
    }
  }
}
HOTFORGE_KERNEL(Product);

long Interpret(std::span<const Step> program, long x) {
  std::array<long, 64> stack{};
  long* top = stack.data();
  for (const Step& step : program) {
    switch (step.op) {
      case Op::kPush: *++top = step.operand; break;
      case Op::kInput: *++top = x; break;
      case Op::kAdd: --top, top[0] += top[1]; break;
      case Op::kMultiply: --top, top[0] *= top[1]; break;
      case Op::kNegate: *top = -*top; break;
      case Op::kMax: --top, top[0] = std::max(top[0], top[1]); break;
    }
  }
  return *top;
}
HOTFORGE_KERNEL(Interpret);

float Transcendental(float x, float y) { return std::pow(x, y) + std::tan(y) * std::sinh(y) + std::log10(y); }
HOTFORGE_KERNEL(Transcendental);

double LiteralMath(double x) { return std::pow(x, 2) * std::exp(1.0F); }
HOTFORGE_KERNEL(LiteralMath);

int shared_counter = 0;
const std::vector<int> kConstructed{10, 20, 30};

namespace {
int private_counter = 0;
thread_local int per_thread = 0;
const std::vector<int> kPrivateConstructed{1, 2};
struct PrivateError {};
}  // namespace

int BumpShared(int by) { return shared_counter += by; }
HOTFORGE_KERNEL(BumpShared);

int BumpPrivate(int by) { return private_counter += by; }
HOTFORGE_KERNEL(BumpPrivate);

int BumpStaticLocal(int by) {
  static int calls = 0;
  return calls += by;
}
HOTFORGE_KERNEL(BumpStaticLocal);

int BumpThreadLocal(int by) { return per_thread += by; }
HOTFORGE_KERNEL(BumpThreadLocal);

int ReadConstructed(int i) { return kConstructed.at(static_cast<std::size_t>(i)); }
HOTFORGE_KERNEL(ReadConstructed);

int ReadPrivateConstructed(int i) { return kPrivateConstructed.at(static_cast<std::size_t>(i)); }
HOTFORGE_KERNEL(ReadPrivateConstructed);

int CallOtherFile(int x) { return InOtherFile(x) + FROM_THE_BUILD; }
HOTFORGE_KERNEL(CallOtherFile);

int ThrowIfNegative(int x) {
  if (x < 0) throw KernelError("negative");
  return x;
}
HOTFORGE_KERNEL(ThrowIfNegative);

int CatchFromHost(int x) {
  try {
    return InOtherFile(x);
  } catch (const KernelError& error) {
    return error.what()[0];
  }
}
HOTFORGE_KERNEL(CatchFromHost);

int Successor(int x) { return x + 1; }
bool IsSuccessor(int (*function)(int)) { return function == &Successor; }
HOTFORGE_KERNEL(IsSuccessor);
void FillWithSuccessor(std::span<Callback> callbacks) { callbacks[0] = &Successor; }
HOTFORGE_KERNEL(FillWithSuccessor);
void StoreSuccessorAt(std::uintptr_t handle) { *std::bit_cast<Callback*>(handle & ~std::uintptr_t{1}) = &Successor; }
HOTFORGE_KERNEL(StoreSuccessorAt);
void StoreSuccessorInHost() { CallbackOfHost() = &Successor; }
HOTFORGE_KERNEL(StoreSuccessorInHost);
static int Predecessor(int x) { return x - 1; }
void StorePrivateAt(std::uintptr_t handle) { *std::bit_cast<Callback*>(handle) = &Predecessor; }
HOTFORGE_KERNEL(StorePrivateAt);
void CopyStage(Stage* stage, int index) {
  static constexpr std::array<Stage, 3> kStages{{{nullptr}, {&Successor}, {&InOtherFile}}};
  *stage = kStages[static_cast<std::size_t>(index)];
}
HOTFORGE_KERNEL(CopyStage);

const char* SignName(int x) { return x < 0 ? "minus" : "plus"; }
HOTFORGE_KERNEL(SignName);

std::string_view FirstWord(std::string_view text) { return text.substr(0, text.find(' ')); }
HOTFORGE_KERNEL(FirstWord);

int ThrowPrivateType(int x) {
  if (x < 0) throw PrivateError{};  // NOLINT(hicpp-exception-baseclass)
  return x;
}
HOTFORGE_KERNEL(ThrowPrivateType);

bool CatchesPrivateType(const std::function<void()>& thrower) {
  try {
    thrower();
  } catch (const PrivateError&) {
    return true;
  }
  return false;
}

int Print(char* buffer, int x) { return std::snprintf(buffer, 16, "<%d>", x); }
HOTFORGE_KERNEL(Print);

const char* DigitName(int digit) {
  switch (digit) {
    case 0: return "zero";
    case 1: return "one";
    case 2: return "two";
    case 3: return "three";
    default: return "many";
  }
}
HOTFORGE_KERNEL(DigitName);

namespace {

constexpr std::array<Label, 4> kLabels{{{"north"}, {"east"}, {"south"}, {"west"}}};

int CheckedByCallback(int x) {
  if (x < 0) throw KernelError("from a callback");
  return x;
}
constexpr Callbacks kCallbacks{"checker", CheckedByCallback};

// It is not inlined, so the optimizer moves the constant's address into it.
[[gnu::noinline]] void KeepSecond(const char* text, int depth) {
  depth > 0 ? KeepSecond(text, depth - 1) : Keep(text + 1);
}

std::uint64_t Apply(std::uint64_t x, int code) {
  const auto operand = static_cast<std::uint64_t>(code);
  switch (code & 3) {
    case 0: return x + operand;
    case 1: return x * (x | 1);
    case 2: return x ^ x >> 7;
    default: return x > 99 + operand ? x - operand : x * 3;
  }
}

}  // namespace

Label LabelAt(int i, int offset) { return kLabels[static_cast<std::size_t>(i + offset) % kLabels.size()]; }
HOTFORGE_KERNEL(LabelAt);

void FillLabels(Label* labels, int count) {
  for (int i = 0; i < count; ++i) labels[i] = LabelAt(i, 0);
}
HOTFORGE_KERNEL(FillLabels);

std::uintptr_t LiteralAsNumber() { return reinterpret_cast<std::uintptr_t>("a number") + 2; }
HOTFORGE_KERNEL(LiteralAsNumber);

void KeepLiteral() { Keep("kept"); }
HOTFORGE_KERNEL(KeepLiteral);

int KeepCallbacks(int n) { return Keep(&kCallbacks), n; }
HOTFORGE_KERNEL(KeepCallbacks);

void KeepFromHelper(std::string_view text) { KeepSecond(&text.front(), shared_counter % 3); }
HOTFORGE_KERNEL(KeepFromHelper);

bool StartsAt(std::string_view text, const char* start) { return text.data() == start; }
HOTFORGE_KERNEL(StartsAt);

double KeepAndScale(const Affine& affine, double x) { return Keep(&affine), affine.scale * x; }
HOTFORGE_KERNEL(KeepAndScale);

double Root(double x) { return std::sqrt(x); }
HOTFORGE_KERNEL(Root);

double StrictQuotient(double x, double y) {
#pragma STDC FENV_ACCESS ON
  return x / y;
}
HOTFORGE_KERNEL(StrictQuotient);

std::uint64_t NestedSteps(std::uint64_t x, std::span<const int> codes) {
  for (const int outer : codes) {
    x = Apply(x, outer);
    for (const int inner : codes) x = Apply(x, inner);
  }
  return x;
}
HOTFORGE_KERNEL(NestedSteps);

std::uint64_t CostlyLastArm(std::uint64_t x, std::span<const int> codes) {
  for (const int code : codes) {
    const auto n = static_cast<std::uint64_t>(code);
    if (code == 0) {
      x += 5;
    } else if (code < 0) {
      x ^= 9;
    } else if (code > 5000) {
      x *= 3;
    } else if (code % 1000 == 7) {
      x >>= 1;
    } else if (code % 999 == 5) {
      x = ~x;
    } else {
      x += x % n + x % (n + 1) + x % (n + 2) + x % (n + 3) + x % (n + 4) + x % (n + 5) + x % (n + 6) + x % (n + 7);
    }
  }
  return x;
}
HOTFORGE_KERNEL(CostlyLastArm);

bool TagsAreSame() {
  static constexpr char kFirst = 0;
  static constexpr char kSecond = 0;
  return AreSame(&kFirst, &kSecond);
}
HOTFORGE_KERNEL(TagsAreSame);

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wpedantic"
/// Stores one of its labels for the caller if `x` is negative, and else jumps to the one that the caller has.
int RunThreaded(const void** labels, int x) {
  static const void* const kLabelsHere[] = {&&twice, &&next};
  if (x < 0) return labels[0] = kLabelsHere[x % 2 == 0 ? 0 : 1], 0;
  goto* labels[0];
twice:
  return 2 * x;
next:
  return x + 1;
}
HOTFORGE_KERNEL(RunThreaded);

/// Runs the digits of a number as a program, from the last: 1 adds one, 2 doubles, and 0 ends it.
static int Interpret(int program) {
  static const void* const kSteps[] = {&&end, &&add, &&twice};
  int value = 1;
  goto* kSteps[program % 10];
add:
  ++value;
  goto* kSteps[(program /= 10) % 10];
twice:
  value *= 2;
  goto* kSteps[(program /= 10) % 10];
end:
  return value;
}
#pragma GCC diagnostic pop

int KeepInterpreter(int program) {
  static constexpr Callbacks kInterpreter{"interpreter", Interpret};
  Keep(&kInterpreter);
  return Interpret(program);
}
HOTFORGE_KERNEL(KeepInterpreter);

namespace {

/// A coroutine that runs to its end at once.
struct Eager {
  // NOLINTBEGIN(readability-identifier-naming): the language chooses these names.
  struct promise_type {
    static Eager get_return_object() { return {}; }
    static std::suspend_never initial_suspend() { return {}; }
    static std::suspend_never final_suspend() noexcept { return {}; }
    static void return_void() {}
    static void unhandled_exception() {}
  };
  // NOLINTEND(readability-identifier-naming)
};

Eager AddUpTo(int count, int* sum) {
  for (int i = 1; i <= count; ++i) *sum += i;
  co_return;
}

}  // namespace

int SumOfCoroutine(int count) {
  int sum = 0;
  AddUpTo(count, &sum);
  return sum;
}
HOTFORGE_KERNEL(SumOfCoroutine);

}  // namespace kernels
