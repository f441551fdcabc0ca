// Uses the package `hotforge-cpu`: its three kinds of source and its options. Streams and plans are in plans.hpp.
// With WITH_STORE, it also stores a kernel in the directory that `Run` is given.
#pragma once

#include <array>
#include <hotforge/cpu/backend.hpp>
#include <hotforge/cpu/executable.hpp>
#include <hotforge/cpu/from_ir.hpp>
#include <hotforge/cpu/kernel.hpp>
#include <hotforge/cpu/options.hpp>
#include <hotforge/cpu/source.hpp>
#include <hotforge/hotforge.hpp>
#ifdef WITH_STORE
#include <hotforge/store/directory.hpp>
#endif

#include "check.hpp"
#include "kernels.hpp"
#include "plans.hpp"

namespace cpu_part {

namespace cpu = hotforge::cpu;
using Evaluate = long(long, hotforge::Const<std::span<const int>>);
constexpr std::array kCoefficients{1, 2, 3};

static_assert(std::same_as<cpu::Backend::Source, cpu::Source> && hotforge::PersistentBackend<cpu::Backend>);

inline void KernelsGiveTheHostsAnswers() {
  int hooks = 0;
  const auto look = [&hooks](const llvm::Module& module, const hotforge::Specialization&) {
    hooks += module.empty() ? 0 : 1;
  };
  const cpu::Options options{.optimization_level = 2,
                             .optimize_for_size = true,
                             .skip_expensive_passes = true,
                             .fast_math = false,
                             .contract = false,
                             .target_cpu = "",
                             .keep_ir = true,
                             .keep_assembly = true,
                             .imports = {},
                             .register_with_gdb = true,
                             .register_with_perf = false,
                             .before_optimization = look,
                             .after_optimization = look,
                             .after_codegen = [&hooks](std::string_view object, const hotforge::Specialization&) {
                               hooks += object.empty() ? 0 : 1;
                             }};
  hotforge::Cache cache(Must(cpu::Backend::Create(options)));
  const auto polynomial = cache.Define<Evaluate>("polynomial", cpu::FromKernel<Polynomial>(), Polynomial);
  Check(Must(polynomial(10, kCoefficients)) == 123 + OFFSET && Must(polynomial(2, kCoefficients)) == 11 + OFFSET);
  Check(cache.Stats().compiles == 1 && cache.Stats().fallbacks == 0 && hooks == 3);
  const auto lease = Must(polynomial.Get(0, kCoefficients));
  const cpu::Executable& code = lease.executable();
  Check(!code.ir().empty() && !code.assembly().empty() && code.SizeBytes() > 0);
  Check(!cpu::Backend::Create({.optimization_level = -1}).ok());
}

/// Drives the backend with no cache.
inline cpu::Executable Build(const cpu::Backend& backend, const cpu::Source& source,
                             const hotforge::Specialization& spec) {
  cpu::Backend::Unit unit = Must(backend.Lower(source, spec));
  Check(!backend.Fingerprint(unit).empty() && !backend.Target().empty());
  const hotforge::Artifact artifact = Must(backend.Emit(unit, spec));
  return Must(backend.Load(artifact, spec, unit));
}

inline int Twice(int x) { return 2 * x; }

inline void ModulesCallTheirImports() {
  const cpu::HostAddress address(&Twice);
  Check(address.get() != nullptr);
  const cpu::Backend backend = Must(cpu::Backend::Create({.imports = {{"twice", &Twice}, {"again", address}}}));
  const cpu::Source source = cpu::FromModule(R"(
    declare i32 @twice(i32)
    define i32 @f(i32 %x, i32 %n) {
      %sum = add i32 %x, %n
      %result = call i32 @twice(i32 %sum)
      ret i32 %result
    })",
                                             "f");
  const hotforge::Specialization spec =
      Must(hotforge::Signature<int(int, hotforge::Const<int>)>::Specialize("f", 0, 4));
  Check(Build(backend, source, spec).Call<int(int, int)>(1, 4) == 10);

  const auto refuse = [](cpu::FunctionBuilder&) { return absl::InvalidArgumentError("no"); };
  static_assert(cpu::IrCallback<decltype(refuse)>);
  Check(absl::IsInvalidArgument(backend.Lower(cpu::FromIr(refuse), spec).status()));
}

inline void CallbacksWriteIr() {
  using Seen = std::array<std::int64_t, 6>;
  using Probe = hotforge::Signature<Seen(std::int64_t, std::span<const std::int64_t>, hotforge::Shaped<const float, 1>,
                                         hotforge::Dynamic)>;
  const cpu::Source source = cpu::FromIr([](cpu::FunctionBuilder& f) {
    Check(f.spec().name() == "probe" && f.function().getParent() == &f.module());
    llvm::IRBuilder<>& ir = f.ir();
    llvm::Type* word = ir.getInt64Ty();
    const std::array<llvm::Value*, 6> values{f.Arg(0),       ir.CreateLoad(word, f.Data(1)),    f.Size(1),
                                             f.Extent(2, 0), ir.CreateLoad(word, f.Data(3, 0)), f.Extent(3, 0, 0)};
    for (unsigned i = 0; i < values.size(); ++i) ir.CreateStore(values[i], ir.CreateConstGEP1_32(word, f.Result(), i));
    ir.CreateRetVoid();
  });
  const std::array<std::int64_t, 2> numbers{20, 50};
  const std::array<std::int64_t, 1> one{1};
  const std::array items{hotforge::Argument::Shaped(hotforge::ElementType::kI64, &numbers[1], one)};
  std::span<const std::int64_t> span(numbers);
  std::span<const hotforge::Argument> dynamic(items);
  const hotforge::View<const float, 1> view{nullptr, {40}};
  const cpu::Executable code =
      Build(Must(cpu::Backend::Create()), source, Must(Probe::Specialize("probe", 0, span, view, dynamic)));
  Check(code.Call<Probe::Prototype>(std::int64_t{10}, span, view, dynamic) == Seen{10, 20, 2, 40, 50, 1});
}

#ifdef WITH_STORE
inline void KernelsComeBackFromAStore(const char* directory) {
  for (const bool first : {true, false}) {
    hotforge::Cache cache(Must(cpu::Backend::Create()), hotforge::Strict{},
                          {.store = std::make_shared<hotforge::DirectoryStore>(directory)});
    const auto polynomial = cache.Define<Evaluate>("polynomial", cpu::FromKernel<Polynomial>());
    Check(Must(polynomial(10, kCoefficients)) == 123 + OFFSET && cache.Stats().compiles == (first ? 1 : 0));
  }
}
#endif

inline void Run([[maybe_unused]] const char* directory) {
  KernelsGiveTheHostsAnswers();
  ModulesCallTheirImports();
  CallbacksWriteIr();
#ifdef WITH_STORE
  KernelsComeBackFromAStore(directory);
#endif
  plans::StreamsRunInOrder();
  plans::PlansRunTheirSteps();
  plans::OperationsAreKeyedWithoutLabels();
}

}  // namespace cpu_part
