#ifdef __aarch64__
#include <arm_sve.h>
#include <sys/auxv.h>
#endif

#include <hotforge/detail/host/mutex.hpp>
#include <thread>

#include "driver_support.hpp"
#include "parallel_loops.hpp"

namespace test::parallel {
namespace {

constexpr int kRows = 8;
using Kernel = void(const float*, float*, Const<int>);

/// Returns the sum of `n` numbers, negated unless `n` is a constant.
[[gnu::always_inline]] inline float Sum(const float* numbers, int n) {
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += numbers[k];
  return __builtin_constant_p(n) != 0 ? sum : -sum;
}

std::vector<float> Ones() { return std::vector<float>(100, 1); }

template <auto Function>
std::vector<float> Run(int n) {
  std::vector<float> sums(kRows);
  CHECK_OK(Compiled<Kernel, Function>()(Ones().data(), sums.data(), n));
  return sums;
}

std::vector<float> Rows(float each) { return std::vector<float>(kRows, each); }

// LLVM's OpenMP runtime is not built for ThreadSanitizer, which would take its barriers for races.
constexpr int kThreads = hotforge::detail::kThreadSanitizer ? 1 : 2;

void InRegion(const float* in, float* out, int n) {
#pragma omp parallel for num_threads(kThreads) schedule(dynamic)
  for (int y = 0; y < kRows; ++y) out[y] = Sum(in + y, n);
}

void FirstPrivate(const float* in, float* out, int n) {
#pragma omp parallel for num_threads(kThreads) firstprivate(n)
  for (int y = 0; y < kRows; ++y) out[y] = Sum(in + y, n);
}

void Nested(const float* in, float* out, int n) {
#pragma omp parallel for num_threads(kThreads)
  for (int half = 0; half < 2; ++half) {
#pragma omp parallel for num_threads(1)
    for (int y = half; y < kRows; y += 2) out[y] = Sum(in + y, n);
  }
}

template <std::invocable<int> Body>
void WithOpenMp(int count, const Body& body) {
#pragma omp parallel for num_threads(kThreads)
  for (int i = 0; i < count; ++i) body(i);
}

void LambdaInRegion(const float* in, float* out, int n) {
  WithOpenMp(kRows, [&](int y) { out[y] = Sum(in + y, n); });
}

TEST_CASE("constants reach OpenMP regions") {
  CHECK(Run<InRegion>(7) == Rows(7));
  CHECK(Run<FirstPrivate>(7) == Rows(7));
  CHECK(Run<Nested>(7) == Rows(7));
  CHECK(Run<LambdaInRegion>(7) == Rows(7));
}

void WithTaps(float* out, std::span<const float> taps) {
#pragma omp parallel for num_threads(kThreads)
  for (int y = 0; y < kRows; ++y) {
    const float tap = taps[1];
    out[y] = __builtin_constant_p(tap) != 0 ? tap : -1;
  }
}

TEST_CASE("so do the contents of a constant span") {
  std::vector<float> out(kRows);
  CHECK_OK(Compiled<void(float*, Const<std::span<const float>>), WithTaps>()(out.data(), std::array{2.F, 3.F}));
  CHECK(out == Rows(3));
}

void WrittenInRegion(const float* in, float* out, int n) {
#pragma omp parallel num_threads(kThreads)
  {
#pragma omp single
    n += static_cast<int>(*in);
#pragma omp for
    for (int y = 0; y < kRows; ++y) out[y] = std::abs(Sum(in + y, n));
  }
}

void WrittenBetweenRegions(const float* in, float* out, int n) {
  for (int round = 0; round < 1 + static_cast<int>(*in); ++round, ++n) {
#pragma omp parallel for num_threads(kThreads)
    for (int y = 0; y < kRows; ++y) out[y] = std::abs(Sum(in + y, n));
  }
}

void WrittenByLambda(const float* in, float* out, int n) {
  WithOpenMp(1, [&](int /*i*/) { n += static_cast<int>(*in); });
  WithOpenMp(kRows, [&](int y) { out[y] = std::abs(Sum(in + y, n)); });
}

int* published = nullptr;

void WrittenThroughGlobal(const float* in, float* out, int n) {
  published = &n;
#pragma omp parallel num_threads(1)
  {
    ++*published;
    for (int y = 0; y < kRows; ++y) out[y] = std::abs(Sum(in + y, n));
  }
  published = nullptr;
}

TEST_CASE("a shared variable that is written again is not folded") {
  CHECK(Run<WrittenInRegion>(7) == Rows(8));
  CHECK(Run<WrittenBetweenRegions>(7) == Rows(8));
  CHECK(Run<WrittenByLambda>(7) == Rows(8));
  CHECK(Run<WrittenThroughGlobal>(7) == Rows(8));
}

#ifdef __aarch64__
[[gnu::target("sve")]] float SumOfOneVector(const float* numbers) {
  return svaddv(svptrue_b32(), svld1(svptrue_b32(), numbers));
}

void ReadInScalableVectors(const float* in, float* out, int n) {
  float weights[64];
#pragma clang loop unroll(full)
  for (int k = 0; k < 64; ++k) weights[k] = static_cast<float>(n + k);
#pragma omp parallel for num_threads(kThreads)
  for (int y = 0; y < kRows; ++y) out[y] = in[y] * SumOfOneVector(weights);
}

TEST_CASE("a region reads a shared array in vectors of the processor's own length" *
          doctest::skip((getauxval(AT_HWCAP) & HWCAP_SVE) == 0)) {
  std::vector<float> expected(kRows);
  ReadInScalableVectors(Ones().data(), expected.data(), 7);
  CHECK(Run<ReadInScalableVectors>(7) == expected);
}
#endif

void InFunction(const float* in, float* out, int n) {
  parallel_loops::OnThreads(kRows, [&](int y) { out[y] = Sum(in + y, n); });
}

void CapturedByValue(const float* in, float* out, int n) {
  parallel_loops::OnThreads(kRows, [=](int y) { out[y] = Sum(in + y, n); });
}

void InFunctionRef(const float* in, float* out, int n) {
  parallel_loops::ByReference(kRows, [&](int y) { out[y] = Sum(in + y, n); });
}

template <std::invocable<int, int> Body>
void WithThreads(int count, const Body& body) {
  std::vector<std::thread> threads;
  threads.reserve(2);
  for (int i = 0; i < 2; ++i) threads.emplace_back([&body, i, count] { body(i * count / 2, (i + 1) * count / 2); });
  for (std::thread& thread : threads) thread.join();
}

void OnOwnThreads(const float* in, float* out, int n) {
  WithThreads(kRows, [&](int begin, int end) {
    for (int y = begin; y < end; ++y) out[y] = Sum(in + y, n);
  });
}

// UBSan passes addresses to its handlers, which hides what a lambda has captured. The sums are then the host's.
constexpr float kSignInLambda = kSanitized && !hotforge::detail::kThreadSanitizer ? -1 : 1;

TEST_CASE("constants reach a lambda that other threads run") {
  CHECK(Run<InFunction>(7) == Rows(7 * kSignInLambda));
  CHECK(Run<CapturedByValue>(7) == Rows(7 * kSignInLambda));
  CHECK(Run<InFunctionRef>(7) == Rows(7 * kSignInLambda));
  CHECK(Run<OnOwnThreads>(7) == Rows(7 * kSignInLambda));
}

void Increment(int& n) { ++n; }
void (*volatile increment)(int&) = Increment;

void ChangedUnseen(const float* in, float* out, int n) {
  const std::function<void(int)> body = [&](int y) { out[y] += Sum(in + y, n); };
  parallel_loops::OnThreads(kRows, body);
  increment(n);
  parallel_loops::OnThreads(kRows, body);
}

TEST_CASE("a lambda whose capture has changed runs as the host's, once") {
  CHECK(Run<ChangedUnseen>(7) == Rows(7 * kSignInLambda - 8));
}

void ReadAfterEffect(const float* in, float* out, int n) {
  parallel_loops::OnThreads(kRows, [&](int y) {
    int calls = 0;
    increment(calls);
    out[y] = Sum(in + y, n);
  });
}

TEST_CASE("a capture is folded even if the lambda reads it after a call") {
  CHECK(Run<ReadAfterEffect>(7) == Rows(7 * kSignInLambda));
}

int* volatile captured = nullptr;

void ChangedInMidLambda(const float* in, float* out, int n) {
  captured = &n;
  parallel_loops::OnThreads(1, [&](int /*task*/) {
    for (int y = 0; y < kRows; ++y) {
      out[y] += Sum(in + y, n);
      if (in[y] > 0 && y == 2) increment(*captured);
    }
  });
  captured = nullptr;
}

TEST_CASE("a lambda whose capture changes while it runs goes on unspecialized, and repeats nothing") {
  const float folded = 7 * kSignInLambda;
  CHECK(Run<ChangedInMidLambda>(7) == std::vector<float>{folded, folded, folded, -8, -8, -8, -8, -8});
}

using Callback = float (*)(const int*);
Callback volatile registered = nullptr;
const int* volatile context = nullptr;

struct Job {
  virtual ~Job() = default;
  virtual float Run() = 0;
};
template <std::invocable Body>
struct JobOf final : Job {
  explicit JobOf(Body given) : body(given) {}
  float Run() override { return body(); }
  Body body;
};
Job* volatile queued = nullptr;

bool KeepsIdentities(int n) {
  static const std::array<float, 9> kNumbers{};
  const Callback callback = [](const int* count) { return Sum(kNumbers.data(), *count); };
  const auto* pair = new std::pair<volatile Callback, const int*>(callback, &n);
  registered = pair->first;
  context = pair->second;
  delete pair;
  JobOf job([&n] { return Sum(kNumbers.data(), n); });
  queued = &job;
  const bool same = registered == callback && dynamic_cast<decltype(job)*>(queued) != nullptr;
  queued = nullptr;
  context = nullptr;
  return same;
}

TEST_CASE("a lambda's function pointer and a user's vtable stay the host's") { CHECK(RunWith<KeepsIdentities>(9)); }

auto Keep(int n) {
  return std::make_unique<std::function<float(const float*)>>([n](const float* numbers) { return Sum(numbers, n); });
}

TEST_CASE("a lambda that is kept outlives its kernel's code") {
  const auto kept = RunWith<Keep>(5);
  CHECK((*kept)(Ones().data()) == 5 * kSignInLambda);
}

}  // namespace
}  // namespace test::parallel
