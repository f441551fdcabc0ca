#include <omp.h>

#include <boost/hana/define_struct.hpp>
#include <hotforge/store/directory.hpp>
#include <memory>
#include <numeric>
#include <variant>

#include "driver_support.hpp"
#include "library.h"

namespace test {
namespace {

using cpu::FromLambda;

struct Counter {
  virtual ~Counter() = default;
  [[nodiscard]] long Scaled(long by) const noexcept { return total * by + __builtin_constant_p(by); }
  long Add(long amount) { return total += amount; }
  [[nodiscard]] virtual long Kind(long x) const { return x; }
  static long Square(long x) { return x * x; }
  long total = 0;
};

struct Padding {
  virtual ~Padding() = default;
};
struct Derived final : Padding, Counter {
  [[nodiscard]] long Kind(long x) const override { return -x; }
};

template <class T>
T Sum(const T* values, int count) {
  return std::accumulate(values, values + count, T(__builtin_constant_p(count)));
}

TEST_CASE("a member function is a kernel, on an object, a pointer or a derived class") {
  Derived derived;
  CHECK(Compiled<long(Counter&, Const<long>), &Counter::Add>()(derived, 5).value() == 5);
  CHECK(Compiled<long(Counter*, Const<long>), &Counter::Add>()(&derived, 1).value() == 6);
  CHECK(Compiled<long(const Counter&, Const<long>), &Counter::Scaled>()(derived, 10).value() == 61);
  CHECK(Compiled<long(const Derived&, Const<long>), &Derived::Scaled>()(derived, 10).value() == 61);
  CHECK(Compiled<long(const Counter&, Const<long>), &Counter::Kind>()(derived, 3).value() == -3);
  CHECK(RunWith<&Counter::Square>(4L) == 16);
}

TEST_CASE("an instance of a template is a kernel") {
  const double values[] = {10, 20, 30};
  CHECK(Compiled<double(const double*, Const<int>), Sum<double>>()(values, 2).value() == 31);
}

TEST_CASE("a lambda's captures are read at each call, and a mutable one keeps its state") {
  long offset = 1;
  const auto shifted = Define<long(Const<long>)>(FromLambda(
      [&offset, owned = std::make_unique<long>(100)](long x) { return SeesConstant(x) * x + offset + *owned; }));
  CHECK(shifted(10).value() == 111);
  offset = 2;
  CHECK(shifted(10).value() == 112);
  CHECK(shifted.Stats().compiles == 1);

  const auto running = Define<long(Const<long>)>(FromLambda([sum = 0L](auto x) mutable { return sum += x; }));
  CHECK(running(1).value() == 1);
  CHECK(running(2).value() == 3);
}

TEST_CASE("a lambda takes and returns what a function does") {
  const auto repeat = Define<std::string(Const<std::string_view>, std::unique_ptr<int>)>(
      FromLambda([](std::string_view text, std::unique_ptr<int> times) {
        std::string out;
        for (int i = 0; i < *times; ++i) out += text;
        return out;
      }));
  CHECK(repeat("abcdefghij", std::make_unique<int>(3)).value() == "abcdefghijabcdefghijabcdefghij");
  int calls = 0;
  // NOLINTNEXTLINE(bugprone-inc-dec-in-conditions)
  CHECK_OK(Define<void()>(FromLambda([&calls] { ++calls; }))());
  CHECK(calls == 1);
}

TEST_CASE("stored code for a lambda runs with each process's own captures") {
  const TemporaryDirectory folder;
  for (const long captured : {10, 20}) {
    hotforge::Cache cache(cpu::Backend::Create().value(), hotforge::Strict{},
                          {.store = std::make_shared<hotforge::DirectoryStore>(folder.path())});
    const auto add = cache.Define<long(Const<long>)>("add", FromLambda([captured](long x) { return x + captured; }));
    CHECK(add(1).value() == captured + 1);
    CHECK(cache.Stats().store_hits == (captured == 20 ? 1 : 0));
  }
}

struct Taps {
  BOOST_HANA_DEFINE_STRUCT(Taps, (long, first), (long, second));
};

TEST_CASE("shapes, structs and spans are folded") {
  const auto program = Define<int(hotforge::Shaped<const float, 2>, Const<Taps>, Const<std::span<const long>>)>(
      FromLambda([](hotforge::View<const float, 2> view, const Taps& taps, std::span<const long> list) {
        return SeesConstant(view.extents[1]) + SeesConstant(taps.second) + SeesConstant(list[2]);
      }));
  CHECK(program({nullptr, {2, 3}}, {4, 5}, std::array{6L, 7L, 8L}).value() == 3);
}

long ScaleVariant(const std::variant<long, double>& value, int by) { return std::get<long>(value) * by; }

TEST_CASE("the standard library's own literals and exceptions are no obstacle") {
  const auto scale = Compiled<long(const std::variant<long, double>&, Const<int>), ScaleVariant>();
  CHECK(scale(7L, 3).value() == 21);
  CHECK_THROWS_AS(scale(0.5, 3).IgnoreError(), std::bad_variant_access);
}

long Pack(long high, long low) { return high * 100 + low; }
long Decode(const unsigned char* in, int scale) {
  const auto next = [&in] { return *in++; };
  return Pack(next(), next()) * scale;
}

TEST_CASE("what the language leaves unspecified is decided as in the host") {
  const unsigned char row[] = {1, 2};
  CHECK(Compiled<long(const unsigned char*, Const<int>), Decode>()(row, 1).value() == Decode(row, 1));
}

long in_parallel = 0;
long CountThreads(int threads) {
#pragma omp parallel num_threads(threads)
#pragma omp critical
  in_parallel += omp_get_thread_num() + 1;
  return in_parallel;
}

// OpenMP's library is not built with the sanitizers, so they cannot see its locks.
TEST_CASE("OpenMP runs on the host's threads, and shares its statics" * doctest::skip(kSanitized)) {
  CHECK(RunWith<CountThreads>(3) == 6);
  CHECK(CountThreads(2) == 9);
}

TEST_CASE("only the callees that a constant reaches, or that are small, are compiled again") {
  const auto program =
      Define<int(Const<long>, long)>(FromLambda([](long constant, long x) {
                                       return SeesConstant(constant) + LargeSeesConstant(5, x) + ReadSharedNumber();
                                     }),
                                     {.keep_ir = true});
  const auto lease = program.Get(1, 0).value();
  CHECK(lease(1, 2) == 1);
  CHECK_SAYS(lease.executable().ir(), "call i32 @LargeSeesConstant(");
  // LLVM does not inline the C library, which has no sanitizer, into code that has one.
  if (!kSanitized) CHECK_LACKS(lease.executable().ir(), "@ReadSharedNumber");
}

TEST_CASE("a kernel whose file no driver built is an error that says what to do") {
  CHECK_SAYS((Compiled<int(Const<long>), ForeignSeesConstant>()(1).status()),
             "the kernel has no bitcode; build the file that defines it with hotforge-cc or hotforge-c++");
}

}  // namespace
}  // namespace test
