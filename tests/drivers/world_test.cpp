#include "world.hpp"

#include <sys/auxv.h>

#include <algorithm>
#include <cfenv>
#include <climits>
#include <cmath>
#include <thread>
#include <vector>

#include "driver_support.hpp"
#include "library.h"

namespace test {
namespace {

using namespace world;

TEST_CASE("compiled code shares each file's statics, though two have one name") {
  const long before = BothCounts(0);
  CHECK(RunWith<BothCounts>(5) == before + 5001);
  CHECK(BothCounts(1) == before + 6002);
  CHECK(RunWith<ConstructedAt>(3) == 9);
  CHECK(Toggle(0) == 17);
  CHECK(RunWith<Toggle>(0) == 20);
  CHECK(Toggle(0) == 37);
}

TEST_CASE("a static local is initialized once, by whichever code comes first") {
  CHECK(RunWith<Ticket>(1) == 101);
  CHECK(Ticket(10) == 111);
  CHECK(RunWith<Ticket>(1) == 112);
}

TEST_CASE("a variable that two files mention is one variable") { CHECK(RunWith<WriteThenReadElsewhere>(42) == 42); }

TEST_CASE("each thread has its own thread-locals, and they are the host's") {
  const auto bump = Compiled<long(Const<int>), BumpPerThread>();
  const auto grow = Compiled<std::size_t(Const<int>), GrowPerThread>();
  for (int thread = 0; thread < 2; ++thread) {
    std::thread([&] {
      CHECK(bump(1).value() == 1002);
      CHECK(BumpPerThread(2) == 3006);
      CHECK(bump(1).value() == 4008);
      CHECK(grow(30).value() == 41);
      CHECK(GrowPerThread(1) == 42);
    }).join();
  }
}

TEST_CASE("every address that compiled code gives out is the host's") {
  CHECK(RunWith<Suffix>(2) == Suffix(2));
  CHECK(RunWith<PrimeAt>(3) == PrimeAt(3));
  CHECK((RunWith<StepFor>(0) == StepFor(0)));
  CHECK(RunWith<StepFor>(1)(21) == 42);
  CHECK(RunWith<TypeOfShape>(3) == TypeOfShape(3));
  CHECK(RunWith<TypeOfShape>(4) == TypeOfShape(4));
  const auto is_first = Compiled<bool(Step, Const<int>), IsFirstStep>();
  CHECK(is_first(StepFor(0), 0).value());
  CHECK_FALSE(is_first(StepFor(1), 0).value());
}

TEST_CASE("part of a constant argument is part of the caller's") {
  const std::string text = "some text";
  const std::string_view tail =
      Compiled<std::string_view(Const<std::string_view>, Const<std::size_t>), Tail>()(text, 5).value();
  CHECK(static_cast<const void*>(tail.data()) == static_cast<const void*>(&text[5]));
  CHECK(tail == "text");
}

TEST_CASE("a private exception passes between compiled code and the host, and through C") {
  CHECK(CatchPrivate([](int x) { return RunWith<ThrowPrivate>(x); }, 3) == -3);
  CHECK(Compiled<int(int (*)(int), Const<int>), CatchPrivate>()(ThrowPrivate, 4).value() == -4);
  CHECK(RunWith<CatchThroughC>(2) == 3);
  CHECK(RunWith<CatchThroughC>(5) == -5);
}

TEST_CASE("a computed goto follows the host's tables, and its labels work in both directions") {
  const unsigned char code[] = {1, 2, 1, 0};
  CHECK(Compiled<long(const unsigned char*, Const<long>), RunOpcodes>()(code, 3).value() == 111);
  const unsigned char adds[] = {1, 1, 0};
  CHECK(Compiled<long(const unsigned char*, Const<long>), RunInlineOpcodes>()(adds, 3).value() == 71);

  Threaded by_host{};
  Threaded by_compiled_code{};
  CHECK(RunThreaded(&by_host, true, 3) == 110);
  {
    const auto run = Compiled<long(Threaded*, bool, Const<long>), RunThreaded>();
    CHECK(run(&by_host, false, 3).value() == 111);
    CHECK(run(&by_compiled_code, true, 3).value() == 111);
  }
  CHECK((by_compiled_code == by_host));
}

TEST_CASE("a constant follows calls into other files, however it is passed") {
  CHECK(ThroughSmallCall(7) == 0);
  CHECK(RunWith<ThroughSmallCall>(7L) == 1);
  CHECK(Compiled<int(Const<long>, long), ThroughTwoLargeCalls>()(7, 1).value() == 1);
  // This takes inlining, and the callee has no sanitizer to match its caller's.
  if (!kSanitized) CHECK(RunWith<ThroughLocalStruct>(7L) == 1);
  CHECK(RunWith<ThroughResult>(7L) == 1);
  CHECK(Compiled<int(Const<int>, Const<long>), ThroughTable>()(1, 7).value() == 1);
}

TEST_CASE("what is not constant is not said to be") {
  CHECK(Compiled<int(long), ThroughSmallCall>()(7).value() == 0);
  CHECK(Compiled<int(long, Const<long>), ThroughTwoLargeCalls>()(7, 1).value() == 0);
  CHECK(RunWith<ThroughForeignCall>(7L) == 0);
  CHECK(Compiled<int(Const<int>, Const<long>), ThroughTable>()(2, 7).value() == 0);
}

TEST_CASE("recursion keeps its constants, however deep it goes") {
  for (const int depth : {3, 500}) {
    const long before = CountInLibrary();
    CHECK(Compiled<int(Const<long>, Const<int>), ThroughRecursion>()(7, depth).value() == 1);
    CHECK(CountInLibrary() == before + depth + 1);
  }
}

TEST_CASE("a call goes to the function that the dynamic loader chose") {
  CHECK(RunWith<CallReplaceable>(3) == CallReplaceable(3));
  CHECK(CallReplaceable(3) == 300);
}

TEST_CASE("structs by value, variable arguments, longjmp and coroutines work") {
  CHECK(RunWith<PassByValue>(7L) == 17);
  CHECK(RunWith<PassVariadic>(1L) == 111);
  CHECK(RunWith<JumpBack>(3) == 3);
  CHECK(RunWith<world::SumOfCoroutine>(4) == 10);
}

TEST_CASE("a static function is not taken for the C library's of that name") { CHECK(RunWith<ReleaseTwice>(1) == 3); }

TEST_CASE("a constant does not lead to a function that the host lacks") {
  CHECK(CheckedIndex(12) == 12);
  CHECK(RunWith<CheckedIndex>(3) == 3);
  CHECK(RunWith<CheckedIndex>(12) == 12);
}

TEST_CASE("a file's -fwrapv keeps its meaning") {
  CHECK(Compiled<int(int, Const<int>), NextIsLarger>()(INT_MAX, 1).value() == 0);
}

TEST_CASE("a multiplication and an addition are fused exactly where the host's are") {
  using Prototype = double(double, Const<double>, double);
  const double x = 1 + std::ldexp(1, -30);
  const double fused = std::fma(x, x, -1);
  CHECK(Compiled<Prototype, MultiplyAdd>()(x, x, -1).value() == MultiplyAdd(x, x, -1));
  CHECK(Compiled<double(Const<double>, Const<double>, Const<double>), MultiplyAdd>()(x, x, -1).value() ==
        MultiplyAdd(x, x, -1));
#ifdef __x86_64__
  if (!__builtin_cpu_supports("fma")) return;
  CHECK(Compiled<Prototype, MultiplyAddWithFma>()(x, x, -1).value() == MultiplyAddWithFma(x, x, -1));
  CHECK(Compiled<Prototype, MultiplyAddWithFma>({.target_cpu = "x86-64"})(x, x, -1).value() ==
        MultiplyAddWithFma(x, x, -1));
#endif
  CHECK(Compiled<Prototype, MultiplyAdd>({.contract = true})(x, x, -1).value() == fused);
}

void Quotients(float* __restrict out, const float* a, const float* b, int n) {
  for (int i = 0; i < n; ++i) out[i] = a[i] / b[i] / 3;
}

TEST_CASE("a division raises no flag in the idle lanes of a vector") {
  const auto divide = Compiled<void(float*, const float*, const float*, Const<int>), Quotients>();
  const std::vector<float> a(40, 36);
  const std::vector<float> b(40, 4);
  for (const int n : {2, 3, 6, 7, 10, 15, 23, 38}) {
    CAPTURE(n);
    std::vector<float> out(40);
    const auto code = divide.Get(nullptr, nullptr, nullptr, n).value();
    std::feclearexcept(FE_ALL_EXCEPT);
    code(out.data(), a.data(), b.data(), n);
    CHECK(std::fetestexcept(FE_ALL_EXCEPT) == 0);
    CHECK(std::ranges::count(out, 3.0F) == n);
  }
}

#ifdef __x86_64__
TEST_CASE("a wide vector is passed and saved as the host's file does it") {
  const float values[] = {0, 1, 2, 3, 4, 5, 6, 7};
  CHECK(Compiled<float(const float*, Const<int>), PassWideVectors>()(values, 2).value() == 14);
  const double doubles[] = {1, 2, 3, 4};
  CHECK(Compiled<double(const double*, Const<int>), KeepVectorsAcrossCall>()(doubles, 3).value() ==
        KeepVectorsAcrossCall(doubles, 3));
}
#elif defined(__aarch64__)
TEST_CASE("vectors of the processor's own length are passed between functions" *
          doctest::skip((getauxval(AT_HWCAP) & HWCAP_SVE) == 0)) {
  const std::vector<float> values(100, 1.5F);
  const auto sum = [](const float* first, long count) { return SumInScalableVectors(first, count); };
  const auto program = Define<float(const float*, Const<long>)>(cpu::FromLambda(sum), {.keep_ir = true});
  const auto lease = program.Get(nullptr, 99).value();
  CHECK(lease(values.data(), 99) == 148.5F);
  CHECK_SAYS(lease.executable().ir(), "<vscale x 4 x float>");
}
#endif

TEST_CASE("structs of two words arrive whole, in registers or on the stack") {
  CHECK(RunWith<PassPairs>(1L) == 2 * 11234567890);
}

TEST_CASE("atomic operations need none of the helpers that are private to the host's binary") {
  for (const char* processor : {"", kOldestCpu}) {
    long total = 1;
    CHECK(Compiled<long(long*, Const<long>), AddAtomically>({.target_cpu = processor})(&total, 5).value() == 12);
    CHECK(total == 5);
  }
}

TEST_CASE("arithmetic on long double gives the host's bits") {
  const auto is_right = [](double x, int degree, const long double* wanted) {
    return Polynomial(x, degree) == *wanted;
  };
  const long double wanted = Polynomial(1.7, 20);
  CHECK(Define<bool(double, Const<int>, const long double*)>(cpu::FromLambda(is_right))(1.7, 20, &wanted).value());
}

TEST_CASE("libm gives the host's bits for a constant") {
  const auto program = Compiled<float(float, Const<float>), world::Transcendental>();
  const auto powers = Compiled<double(double, Const<double>, Const<int>), Powers>();
  for (const float y : {0.5F, 2.0F, 1.37F}) {
    for (int i = 1; i < 100; ++i) {
      const float x = static_cast<float>(i) / 7;
      REQUIRE(program(x, y).value() == world::Transcendental(x, y));
      REQUIRE(powers(x, y, 7).value() == Powers(x, y, 7));
    }
  }
}

TEST_CASE("each of the backend's settings gives the same answers") {
  const std::vector<cpu::Options> each{{.optimization_level = 0},   {.optimization_level = 1},
                                       {.optimize_for_size = true}, {.skip_expensive_passes = true},
                                       {.keep_assembly = true},     {.register_with_gdb = true}};
  const unsigned char code[] = {1, 2, 1, 0};
  for (const cpu::Options& options : each) {
    CHECK(Compiled<long(const unsigned char*, Const<long>), RunOpcodes>(options)(code, 3).value() / 10 == 11);
    CHECK(Compiled<int(Const<int>), CatchThroughC>(options)(5).value() == -5);
    CHECK(Compiled<const char*(Const<int>), Suffix>(options)(2).value() == Suffix(2));
  }
}

}  // namespace
}  // namespace test
