#include <llvm/Config/llvm-config.h>

#include <hotforge/cpu/from_ir.hpp>
#include <hotforge/cpu/kernel.hpp>
#include <hotforge/cpu/stream.hpp>
#include <hotforge/plan.hpp>
#include <hotforge/store/directory.hpp>

#include "cpu_support.hpp"
#include "kernels.hpp"

namespace test {
namespace {

using Unary = int(Const<int>);

struct Restarts {
  /// A fresh backend and cache on the same store.
  [[nodiscard]] hotforge::Program<cpu::Backend, Unary> Start(const auto& source, cpu::Options options = {}) const {
    hotforge::Cache cache(cpu::Backend::Create(std::move(options)).value(), hotforge::Strict{},
                          {.store = std::make_shared<hotforge::DirectoryStore>(folder.path())});
    return cache.template Define<Unary>("f", source);
  }

  [[nodiscard]] bool Compiles(const auto& source, int expected, cpu::Options options = {}) const {
    const auto program = Start(source, std::move(options));
    CHECK(program(3).value() == expected);
    return program.Stats().compiles == 1;
  }

  TemporaryDirectory folder;
};

cpu::Source Adding(const int& amount) {
  return cpu::FromIr([&amount](cpu::FunctionBuilder& f) {
    f.ir().CreateRet(f.ir().CreateAdd(f.Arg(0), f.ir().getInt32(static_cast<unsigned>(amount))));
  });
}

TEST_CASE_FIXTURE(Restarts, "each kind of source is stored by what it lowers to") {
  for (const bool cold : {true, false}) {
    CHECK(Compiles(cpu::FromKernel<kernels::CallOtherFile>(), 307) == cold);
    CHECK(Compiles(cpu::FromKernel<kernels::ThrowIfNegative>(), 3) == cold);
    CHECK(Compiles(Adding(1), 4) == cold);
    CHECK(Compiles(Adding(2), 5) == cold);
    const std::string two = "define i32 @a(i32 %x) { ret i32 10 } define i32 @b(i32 %x) { ret i32 20 }";
    CHECK(Compiles(cpu::FromModule(two, "a"), 10) == cold);
    CHECK(Compiles(cpu::FromModule(two, "b"), 20) == cold);
  }
}

TEST_CASE_FIXTURE(Restarts, "each option that affects code causes a miss, and observing causes none") {
  const int one = 1;
  const std::vector<cpu::Options> each{{},
                                       {.optimization_level = 2},
                                       {.optimize_for_size = true},
                                       {.skip_expensive_passes = true},
                                       {.fast_math = true},
                                       {.contract = true},
                                       {.target_cpu = kOldestCpu},
                                       {.target_cpu = kOldCpu},
                                       {.keep_ir = true},
                                       {.keep_assembly = true},
                                       {.register_with_gdb = true}};
  for (const cpu::Options& options : each) CHECK(Compiles(Adding(one), 4, options));
  const auto never = [](const llvm::Module&, const hotforge::Specialization&) {
    FAIL_CHECK("a stored kernel was compiled");
  };
  CHECK_FALSE(Compiles(Adding(one), 4, {.imports = {{"unused", &one}}, .before_optimization = never}));
  const auto lease = Start(Adding(one), {.keep_ir = true}).Get(3).value();
  CHECK_SAYS(lease.executable().ir(), "ret i32 4");

  const hotforge::Fields target = cpu::Backend::Create().value().Target();
  CHECK(target.at("compiler") == "LLVM " LLVM_VERSION_STRING);
  CHECK_SAYS(target.at("features"), (kIsX86 ? "sse2" : "neon"));
}

TEST_CASE_FIXTURE(Restarts, "stored code is bound to host functions again by name") {
  const auto source =
      cpu::FromModule("declare i32 @host() define i32 @f(i32 %x) { %r = call i32 @host() ret i32 %r }", "f");
  CHECK(Compiles(source, 1, {.imports = {{"host", +[] { return 1; }}}}));
  CHECK_FALSE(Compiles(source, 2, {.imports = {{"host", +[] { return 2; }}}}));
}

TEST_CASE_FIXTURE(Restarts, "a warm-up fills the store for a CPU that this machine is not") {
  for (const bool cold : {true, false}) {
    const auto program =
        Start(cpu::FromKernel<kernels::ThrowIfNegative>(), {.target_cpu = kIsX86 ? "bdver1" : "ampere1b"});
    CHECK_OK(
        program.WarmUp(std::array{program.Specialize(1).value(), program.Specialize(2).value()}, {.store_only = true}));
    CHECK(program.Stats().compiles == (cold ? 2 : 0));
  }
}

TEST_CASE_FIXTURE(Restarts, "a plan's kernels come from the store after a restart") {
  namespace plan = hotforge::plan;
  for (const bool cold : {true, false}) {
    hotforge::Cache cache(cpu::Backend::Create().value(), hotforge::Strict{},
                          {.store = std::make_shared<hotforge::DirectoryStore>(folder.path())});
    const auto convolve = cache.Define<void(const float*, float*, Const<long>, Const<std::span<const float>>)>(
        "convolve", cpu::FromKernel<kernels::Convolve>());
    const auto twice =
        hotforge::Cache<plan::Backend<cpu::Stream>>()
            .Define<absl::Status(plan::Runner<cpu::Stream>&, const float*, float*)>(
                "twice", [&](plan::Builder<cpu::Stream>& b) {
                  const auto t = b.Temporary("t", plan::ArrayOf<float>({2}));
                  const std::vector taps{1.F, 10.F};
                  b.Kernel("first", convolve, Read(b.Parameter("x", 1, plan::ArrayOf<float>({3}))), Write(t), 2L, taps);
                  b.Kernel("second", convolve, Read(t), Write(b.Result("y", 2, plan::ArrayOf<float>({1}))), 1L, taps);
                });
    const std::array x{1.F, 2.F, 3.F};
    float y = 0;
    cpu::Stream stream;
    plan::Runner runner(stream);
    CHECK_OK(twice(runner, x.data(), &y));
    CHECK_OK(stream.Synchronize());
    CHECK(y == 341);
    CHECK((cold ? cache.Stats().compiles : cache.Stats().store_hits) == 2);
  }
}

}  // namespace
}  // namespace test
