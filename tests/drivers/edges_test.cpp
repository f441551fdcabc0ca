// Following a call into another file is link-time optimization that the program's build did not ask for. So whatever
// the edge of a file hid from the host's compiler must stay hidden.
#include "edges.h"

#include <climits>
#include <stdexcept>
#include <thread>

#include "driver_support.hpp"
#include "private_names.h"

extern "C" int IsDefinedInAnotherWay(int constant, long x);

namespace test::edges {

struct Shape {
  virtual ~Shape() = default;
  [[nodiscard]] virtual long Grow(long by) const { return by + 1; }
};

namespace {

using Kernel = long (*)(long, long);

template <Kernel Function>
long RunCompiled(long constant, long x) {
  return Compiled<long(Const<long>, long), Function>()(constant, x).value();
}

/// `right` is what the host's function returns, so the test shows that the program works as it was built.
#define CHECK_BOTH(kernel, constant, x, right) \
  CHECK(kernel(constant, x) == (right));       \
  CHECK(RunCompiled<kernel>(constant, x) == (right))

template <Kernel Function>
std::string IrOf(long constant) {
  const auto lease = Compiled<long(Const<long>, long), Function>({.keep_ir = true}).Get(constant, 0).value();
  return std::string(lease.executable().ir());
}

TEST_CASE("an overflow in one file can be tested for in another") {
  CHECK_BOTH(TestsSumForOverflow, 100, INT_MAX, 1);
  CHECK_BOTH(TestsStoredSumForOverflow, 100, INT_MAX, 1);
  CHECK_BOTH(HasItsSumTested, 100, INT_MAX, 1);
  CHECK_BOTH(TestsAbsoluteValue, 0, INT_MIN, 1);
  CHECK_BOTH(TestsPointerForWrap, 100, -8, 1);
}

TEST_CASE("a list may end at the container of a null link") { CHECK_BOTH(WalksListByItsLinks, 0, 2, 3); }

TEST_CASE("a shift or a conversion that is out of range gives an ordinary number") {
  CHECK_BOTH(ShiftsByTheWidth, 32, 5, 5);
  CHECK_BOTH(TestsConversion, 40, 5, 5);
}

TEST_CASE("a NaN that fast math has made can be tested for in another file") {
  CHECK_BOTH(TestsFastResultForNan, 0, 0, 1);
  CHECK_BOTH(HasFastResultTested, 0, 0, 1);
}

TEST_CASE("arithmetic in another file follows the rounding mode that its caller sets") {
  CHECK_BOTH(DividesInTwoRoundingModes, 3, 1, 1);
}

TEST_CASE("an unset value may be passed to a function that ignores it") { CHECK_BOTH(PassesUnsetValue, 0, 0, 0); }

TEST_CASE("a caller does not learn from another file that its pointer cannot be null") {
  CHECK_BOTH(PassesNullWithNoLength, 0, 0, 1);
  CHECK_BOTH(PassesNullToNonnull, 0, 1, 1);
}

TEST_CASE("a function may be declared in another way than it is defined") {
  CHECK(RunCompiled<PassesWithAnotherSign>(200, 0) == PassesWithAnotherSign(200, 0));
  CHECK_BOTH(CallsWithoutPrototype, 6, 7, 42);
}

TEST_CASE("what one file declares to be constant is not so for another") {
  CHECK_BOTH(CallsWhatAnotherFileTakesForConst, 5, 0, -5);
  CHECK_BOTH(ReadsThroughConstView, 0, 7, 107);
}

TEST_CASE("an inline function is the one that the linker kept") {
  const long kept = CallsSecondVersion(10, 1);
  CHECK_BOTH(CallsSecondVersion, 10, 1, kept);
  CHECK_BOTH(CallsThirdVersion, 10, 1, kept);
}

long Throw(long x) { throw std::out_of_range(std::to_string(x)); }

long Catches(long constant, long x) {
  try {
    return CallsBackThroughNothrow(Throw, constant);
  } catch (const std::out_of_range&) {
    return x;
  }
}

TEST_CASE("an exception passes through a function that another file declares not to throw") {
  CHECK_BOTH(Catches, 1, 7, 7);
}

TEST_CASE("an allocator may use the header in front of a block") { CHECK_BOTH(FreesIntoPool, 7, 0, 7); }

TEST_CASE("a callee may read a trailing array, or the whole of a last word") {
  CHECK_BOTH(ReadsTrailingArray, 3, 10, 12);
  CHECK_BOTH(ReadsWholeWord, 3, 1, 0x030201);
}

TEST_CASE("a callee knows no more of an object's size than in the host") { CHECK_BOTH(AsksForObjectSize, 0, 0, -1); }

TEST_CASE("a callee that hands out an address of its frame keeps that frame") {
  CHECK_BOTH(AsksForReturnAddresses, 0, 0, 1);
  CHECK_BOTH(AsksForTopOfStack, 0, 0, 1);
}

TEST_CASE("a callee's alloca is freed at each return") { CHECK_BOTH(AllocatesInLoop, 4096, 100'000, 100'000); }

TEST_CASE("a local that a callee has changed keeps its value after longjmp") {
  CHECK_BOTH(CountsUntilLongjmp, 5, 10, 15);
}

template <Kernel Function>
void CheckWaitEnds() {
  const std::jthread other(EndWait);
  CHECK(RunCompiled<Function>(0, 1) == 1);
}

TEST_CASE("a loop that waits through a getter sees another thread's store") { CheckWaitEnds<WaitsThroughGetter>(); }
TEST_CASE("a loop that waits with an empty call sees another thread's store") { CheckWaitEnds<WaitsWithEmptyCall>(); }
TEST_CASE("a counted loop sees that it has been cancelled") { CheckWaitEnds<WorksUntilCancelled>(); }
TEST_CASE("a loop that counts events sees them") { CheckWaitEnds<WaitsForEvent>(); }

TEST_CASE("a loop that ends by itself gets no barrier") {
  CHECK_BOTH(SumsThroughIterator, 0, 100, 4950);
  const std::string ir = IrOf<SumsThroughIterator>(0);
  CHECK_LACKS(ir, " asm ");
  CHECK_LACKS(ir, "@TakeNext");
}

TEST_CASE("stores stay on their side of a call that is there to order them") {
  const std::string ir = IrOf<PublishesInOrder>(0);
  for (const char* store : {"store i64 11,", "store i64 22,", "store i64 33,"}) CHECK_SAYS(ir, store);
}

TEST_CASE("a secret that another file wipes is wiped before it is freed") {
  CHECK_SAYS(IrOf<WipesSecret>(32), "call void @llvm.memset");
  CHECK_SAYS(IrOf<WipesLocalSecret>(32), "call void @llvm.memset");
}

TEST_CASE("a math function is the one that the kernel's binary is bound to") {
  CHECK_BOTH(CallsOwnExp, 1, 2, 1003);
  CHECK_BOTH(CallsOwnExpOfFloats, 1, 2, 2003);
  CHECK_BOTH(CallsOwnTanh, 1, 2, 3003);
  CHECK_BOTH(CallsOwnFmod, 3, 4, 4007);
  CHECK_BOTH(CallsWrappedLog, 1, 2, 5003);
}

TEST_CASE("so is ldexp, on a processor with no instruction for that exact operation") {
  CHECK(CallsOwnLdexp(1, 2) == 6005);
  CHECK(Compiled<long(Const<long>, long), CallsOwnLdexp>({.target_cpu = kOldestCpu})(1, 2).value() == 6005);
}

TEST_CASE("memcpy is the one that the kernel's binary is bound to") { CHECK_BOTH(CountsOwnMemcpy, 8, 32, 1); }

TEST_CASE("a call of the host's allocator or printf does not become a call of another function") {
  CHECK_BOTH(CountsOwnMalloc, 200, 0, 1);
  CHECK_BOTH(CountsOwnRealloc, 0, 100, 2);
  CHECK_BOTH(CountsOwnPrintf, 1, 0, 1);
}

/// Calls a kernel that must return 5, and returns its one warning.
template <hotforge::FunctionType F>
std::string WarningOf(auto source, auto... arguments) {
  std::vector<std::string> warnings;
  hotforge::Cache cache(cpu::Backend::Create().value(), hotforge::Strict{},
                        {.warn = [&](std::string_view line) { warnings.emplace_back(line); }});
  CHECK(cache.template Define<F>("f", std::move(source))(arguments...).value() == 5);
  REQUIRE(warnings.size() == 1);
  CHECK_SAYS(warnings[0], "the kernel is not specialized");
  return warnings[0];
}

TEST_CASE("a warning says why a kernel could not be copied") {
  using cpu::FromKernel;
  using Sum = long(Const<long>, long);
  CHECK_SAYS(WarningOf<Sum>(FromKernel<HasTracePoint>(), 2, 3), "adds to a section");
  CHECK_SAYS(WarningOf<Sum>(FromKernel<IsNaked>(), 2, 3), "naked");
  CHECK_SAYS(WarningOf<Sum>(FromKernel<HasAssemblyWithALabel>(), 2, 3), "cannot be repeated");
  CHECK_SAYS(WarningOf<int(Const<int>, long)>(FromKernel<IsDefinedInAnotherWay>(), 2, 3), "its definition differ");
  const Shape shape;
  CHECK_SAYS(WarningOf<long(const Shape*, Const<long>)>(FromKernel<&Shape::Grow>(), &shape, 4), "virtual");
  const auto traced = [](long constant, long x) {
    __asm__ volatile(".pushsection .note.probes, \"\", %%note\n.popsection" ::);
    return constant + x;
  };
  CHECK_SAYS(WarningOf<Sum>(cpu::FromLambda(traced), 2, 3), "adds to a section");
}

}  // namespace
}  // namespace test::edges
