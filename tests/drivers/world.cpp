#include "world.hpp"

#ifdef __aarch64__
#include <arm_sve.h>
#endif

#include <atomic>
#include <cmath>
#include <coroutine>
#include <cstring>

#include "library.h"

// Computed `goto` is an extension.
#pragma GCC diagnostic ignored "-Wpedantic"
// NOLINTBEGIN(readability-identifier-naming): labels and the members of a promise have their own style.

namespace world {
namespace {

long count;

struct Squares {
  Squares() {
    for (int i = 0; i < 4; ++i) values[i] = i * i + ReadSharedNumber();
  }
  int values[4];
};
const Squares kSquares;

// LLVM would split this, and shrink its members to single bits, if nothing took their address.
struct {
  int flag;
  int toggles;
} state;

thread_local long per_thread;
thread_local std::string text_per_thread = "constructed";

constexpr int kPrimes[] = {2, 3, 5, 7};

int Increment(int x) { return x + 1; }
int Double(int x) { return 2 * x; }

struct Shape {
  virtual ~Shape() = default;
};
struct Triangle : Shape {};
struct Square : Shape {};

struct Private {
  int value;
};

[[gnu::noinline]] int ThrowIfOdd(int x) { return x % 2 != 0 ? throw Private{x} : x; }

int Never(long /*value*/) { return 0; }

[[gnu::noinline]] long Halve(long value) { return value / 2; }

struct Generator {
  struct promise_type {
    Generator get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    static std::suspend_always initial_suspend() { return {}; }
    static std::suspend_always final_suspend() noexcept { return {}; }
    std::suspend_always yield_value(int given) { return value = given, std::suspend_always(); }
    void return_void() {}
    void unhandled_exception() {}
    int value = 0;
  };
  std::coroutine_handle<promise_type> handle;
};

Generator UpTo(int last) {
  for (int i = 1; i <= last; ++i) co_yield i;
}

}  // namespace

long Count(int by) { return count += by; }
long BothCounts(int by) { return 1000 * Count(by) + CountInLibrary(); }

long Ticket(int step) {
  static long next = 100 + ReadSharedNumber();
  return next += step;
}

int ConstructedAt(int index) { return kSquares.values[index]; }

int Toggle(int /*unused*/) {
  state.flag = state.flag != 0 ? 0 : 7;
  return state.flag + 10 * ++state.toggles;
}

int WriteThenReadElsewhere(int value) {
  shared_number = value;
  const int seen = ReadSharedNumber();
  shared_number = 0;
  return seen;
}

long BumpPerThread(int by) {
  per_thread_in_library += by;
  return 1000 * (per_thread += by) + BumpPerThreadInLibrary(by);
}

std::size_t GrowPerThread(int by) { return text_per_thread.append(static_cast<std::size_t>(by), 'x').size(); }

const char* Suffix(int from) { return &"a constant string"[from]; }
const int* PrimeAt(int index) { return &kPrimes[index]; }
Step StepFor(int which) { return which == 0 ? Increment : Double; }
bool IsFirstStep(Step step, int /*unused*/) { return step == Increment; }

const std::type_info* TypeOfShape(int sides) {
  const Triangle triangle;
  const Square square;
  const Shape* volatile hidden = sides == 3 ? static_cast<const Shape*>(&triangle) : &square;
  const Shape* shape = hidden;
  return dynamic_cast<const Triangle*>(shape) != nullptr ? &typeid(Triangle) : &typeid(*shape);
}

std::string_view Tail(std::string_view text, std::size_t from) { return text.substr(from); }

int ThrowPrivate(int x) { throw Private{x}; }

int CatchPrivate(int (*thrower)(int), int x) {
  try {
    return thrower(x);
  } catch (const Private& caught) {
    return -caught.value;
  }
}

int CatchThroughC(int x) {
  try {
    return CallBack(ThrowIfOdd, x);
  } catch (const Private& caught) {
    return -caught.value;
  }
}

long RunOpcodes(const unsigned char* code, long step) {
  static const void* const kTable[] = {&&stop, &&add, &&twice};
  long value = 1;
  goto* kTable[*code++];
add:
  value += step;
  goto* kTable[*code++];
twice:
  value *= 2;
  goto* kTable[*code++];
stop:
  return 10 * value + __builtin_constant_p(step);
}

long RunThreaded(Threaded* code, bool translate, long step) {
  if (translate) *code = {&&add, &&twice, &&add, &&stop};
  const void* const* next = code->data();
  long value = 1;
  goto** next++;
add:
  value += step;
  goto** next++;
twice:
  value *= 2;
  goto** next++;
stop:
  return 10 * value + __builtin_constant_p(step);
}

// The linker keeps one file's copy of this, with that file's labels and table.
inline long RunByDistances(const unsigned char* code, long step) {
  static const long kTable[] = {0, static_cast<char*>(&&add) - static_cast<char*>(&&stop)};
  long value = 1;
  goto*(static_cast<char*>(&&stop) + kTable[*code++]);
add:
  value += step;
  goto*(static_cast<char*>(&&stop) + kTable[*code++]);
stop:
  return 10 * value + __builtin_constant_p(step);
}
long RunInlineOpcodes(const unsigned char* code, long step) { return RunByDistances(code, step); }

int ThroughSmallCall(long value) { return SeesConstant(value + 1); }
int ThroughTwoLargeCalls(long value, long x) { return LargeSeesConstant(value, x) & LargeSeesConstant(3 * value, x); }

int ThroughLocalStruct(long value) {
  const Extent extent{value, 1, 1};
  return WidthIsConstant(&extent);
}

int ThroughResult(long value) { return LargeSeesConstant(Halve(value), count); }

int ThroughTable(int which, long value) {
  static int (*const kTests[])(long) = {Never, SeesConstant, ForeignSeesConstant};
  return kTests[which](value);
}

[[gnu::noinline]] int ThroughRecursion(long value, int depth) {
  if (depth == 0) return __builtin_constant_p(value);
  const int result = ThroughRecursion(value, depth - 1);
  return CountInLibrary(), result;
}

int ThroughForeignCall(long value) { return ForeignSeesConstant(value); }

long PassByValue(long width) {
  static const Extent kFixed{5, 1, 1};
  return ClearCopy(kFixed) + ClearCopy({width, 1, 1}) + ClearCopy(kFixed);
}

struct Pair {
  long first;
  long second;
};

// On Arm the last pair finds one register left, and so goes to the stack.
[[gnu::noinline]] long WeighPairs(Pair a, double scale, Pair b, long c, Pair d, Pair e, long f) {
  long sum = static_cast<long>(scale);
  for (const long digit : {a.first, a.second, b.first, b.second, c, d.first, d.second, e.first, e.second, f})
    sum = sum * 10 + digit;
  return sum;
}
long (*volatile weigh_pairs)(Pair, double, Pair, long, Pair, Pair, long) = WeighPairs;

long PassPairs(long value) {
  return weigh_pairs({value, 2}, 1, {3, 4}, 5, {6, 7}, {8, 9}, 0) +
         WeighPairs({value, 2}, 1, {3, 4}, 5, {6, 7}, {8, 9}, 0);
}

long PassVariadic(long value) { return SumOfArguments(3, value, 10L, 100L); }
int CallReplaceable(int x) { return Replaceable(x); }

int SumOfCoroutine(int last) {
  const Generator numbers = UpTo(last);
  int sum = 0;
  for (numbers.handle.resume(); !numbers.handle.done(); numbers.handle.resume()) sum += numbers.handle.promise().value;
  numbers.handle.destroy();
  return sum;
}

long AddAtomically(long* total, long amount) {
  const std::atomic_ref shared(*total);
  long expected = shared.fetch_add(amount) + amount;
  return shared.compare_exchange_strong(expected, 2 * expected) ? shared.exchange(amount) : -1;
}

double MultiplyAdd(double x, double y, double z) { return x * y + z; }

#ifdef __x86_64__
[[gnu::target("fma")]] double MultiplyAddWithFma(double x, double y, double z) { return x * y + z; }

// Without AVX this is returned in two registers, and with AVX in one.
#pragma GCC diagnostic ignored "-Wpsabi"
using Wide [[gnu::vector_size(32)]] = float;
Wide (*volatile load_wide)(const float*) = [](const float* values) {
  Wide wide;
  std::memcpy(&wide, values, sizeof wide);
  return wide;
};
float PassWideVectors(const float* values, int scale) { return load_wide(values)[7] * static_cast<float>(scale); }

// It saves only the registers that its own processor has, which is half of each of AVX's.
[[clang::preserve_all]] void ClearUpperHalves() {
  if (__builtin_cpu_supports("avx")) asm volatile("vzeroupper");
}
void (*volatile clear_upper_halves)() __attribute__((preserve_all)) = ClearUpperHalves;
double KeepVectorsAcrossCall(const double* values, int rounds) {
  using Doubles [[gnu::vector_size(32)]] = double;
  Doubles vector;
  std::memcpy(&vector, values, sizeof vector);
  for (int i = 0; i < rounds; ++i) vector += vector, clear_upper_halves();
  return vector[0] + vector[1] + vector[2] + vector[3];
}
#elif defined(__aarch64__)
[[gnu::target("sve"), gnu::noinline]] svfloat32_t AddLanes(svbool_t lanes, svfloat32_t sums, const float* values) {
  return svadd_m(lanes, sums, svld1(lanes, values));
}

[[gnu::target("sve"), gnu::noinline]] float SumInScalableVectors(const float* values, long count) {
  svfloat32_t sums = svdup_f32(0);
  for (long i = 0; i < count; i += static_cast<long>(svcntw()))
    sums = AddLanes(svwhilelt_b32(i, count), sums, values + i);
  return svaddv(svptrue_b32(), sums);
}
#endif

long double Polynomial(long double x, int degree) {
  long double sum = 0;
  for (int i = 1; i <= degree; ++i) sum = sum < 100 ? sum * x + 1.0L / i : sum - static_cast<double>(x);
  return sum;
}

double Powers(double x, double y, int n) {
  return __builtin_pow(x, y) + __builtin_pow(4 * y, x) + __builtin_powi(x, n);
}
float Transcendental(float x, float y) { return std::pow(x, y) + std::sinh(y); }

}  // namespace world

// NOLINTEND(readability-identifier-naming)
