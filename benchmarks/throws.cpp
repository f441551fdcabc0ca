// What many kernels that can throw cost: a throw that has nothing to do with them, one that passes through one of them,
// and loading one more.
#include <benchmark/benchmark.h>

#include <hotforge/cpu/backend.hpp>
#include <hotforge/hotforge.hpp>
#include <string>
#include <vector>

#include "ratios.hpp"

namespace {

namespace cpu = hotforge::cpu;

constexpr std::size_t kMany = 16'000;

[[gnu::noinline]] void Throw() { throw 1; }

/// Code that calls `Throw`, and can be loaded many times.
class Caller {
 public:
  explicit Caller(const std::string& attributes)
      : unit_(backend_
                  .Lower(cpu::FromModule("declare void @callee() " + attributes +
                                             "\ndefine void @f() { notail call void @callee()\n ret void }",
                                         "f"),
                         spec_)
                  .value()) {}

  [[nodiscard]] std::vector<cpu::Executable> Load(std::size_t copies) const {
    std::vector<cpu::Executable> loaded;
    while (loaded.size() < copies) loaded.push_back(backend_.Load(artifact_, spec_, unit_).value());
    return loaded;
  }

 private:
  cpu::Backend backend_ = cpu::Backend::Create({.imports = {{"callee", &Throw}}}).value();
  hotforge::Specialization spec_ = hotforge::Signature<void()>::Specialize("f").value();
  cpu::Backend::Unit unit_;
  hotforge::Artifact artifact_ = backend_.Emit(unit_, spec_).value();
};

const Caller& CanThrow() {
  static const Caller kCaller("");
  return kCaller;
}

void TimeThrows(benchmark::State& state, const std::invocable auto& thrower) {
  for ([[maybe_unused]] auto iteration : state) {
    try {
      thrower();
    } catch (int thrown) {
      benchmark::DoNotOptimize(thrown);
    }
  }
}

void Unrelated(benchmark::State& state, std::size_t kernels) {
  const std::vector<cpu::Executable> loaded = CanThrow().Load(kernels);
  TimeThrows(state, Throw);
}
BENCHMARK_CAPTURE(Unrelated, none, 0)->Iterations(2000);
BENCHMARK_CAPTURE(Unrelated, many, kMany)->Iterations(2000);

void Through(benchmark::State& state, std::size_t kernels) {
  const std::vector<cpu::Executable> loaded = CanThrow().Load(kernels);
  TimeThrows(state, [&] { loaded[kernels / 2].Call<void()>(); });
}
BENCHMARK_CAPTURE(Through, one, 1)->Iterations(2000);
BENCHMARK_CAPTURE(Through, many, kMany)->Iterations(2000);

void LoadAndUnload(benchmark::State& state, const Caller& caller) {
  const std::vector<cpu::Executable> loaded = caller.Load(kMany);
  for ([[maybe_unused]] auto iteration : state) benchmark::DoNotOptimize(caller.Load(1));
}
BENCHMARK_CAPTURE(LoadAndUnload, can_throw, CanThrow())->Iterations(500);
BENCHMARK_CAPTURE(LoadAndUnload, cannot, Caller("nounwind"))->Iterations(500);

}  // namespace

int main(int argc, char** argv) {
  return bench::RunAndCompare(
      argc, argv,
      {{"an unrelated throw: 16,000 kernels / none", "Unrelated/many", "Unrelated/none", "at most 2"},
       {"a throw through a kernel: 16,000 kernels / one", "Through/many", "Through/one", "at most 2"},
       {"loading and unloading: code that can throw / cannot", "LoadAndUnload/can_throw", "LoadAndUnload/cannot"}});
}
