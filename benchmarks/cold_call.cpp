// A cold call, against LLVM used directly on the same module: parse, the O3 pipeline, code generation and linking.
#include <benchmark/benchmark.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/Passes/PassBuilder.h>

#include <hotforge/cpu/backend.hpp>
#include <hotforge/cpu/kernel.hpp>
#include <hotforge/hotforge.hpp>

#include "kernels.hpp"
#include "ratios.hpp"

namespace {

namespace cpu = hotforge::cpu;
using Convolution = void(const float*, float*, std::size_t, hotforge::Const<std::span<const float>>);

std::string SpecializedBitcode() {
  std::string bitcode;
  const cpu::Options options{.before_optimization = [&](const llvm::Module& module, const hotforge::Specialization&) {
    llvm::raw_string_ostream out(bitcode);
    llvm::WriteBitcodeToFile(module, out);
  }};
  hotforge::Cache cache(cpu::Backend::Create(options).value());
  cache.Define<Convolution>("convolve", cpu::FromKernel<bench::Convolve>())
      .Get(nullptr, nullptr, 0, bench::kTaps)
      .value();
  return bitcode;
}

void Optimize(llvm::Module& module, llvm::TargetMachine& machine) {
  llvm::PipelineTuningOptions tuning;
  tuning.SLPVectorization = true;
  llvm::PassBuilder builder(&machine, tuning);
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager call_graphs;
  llvm::ModuleAnalysisManager modules;
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(call_graphs);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, call_graphs, modules);
  builder.buildPerModuleDefaultPipeline(llvm::OptimizationLevel::O3).run(module, modules);
}

// The JIT and its target machines are reused, which a thread-safe cache cannot do.
void LlvmAlone(benchmark::State& state) {
  const std::string bitcode = SpecializedBitcode();
  auto target = llvm::cantFail(llvm::orc::JITTargetMachineBuilder::detectHost());
  target.setCodeGenOptLevel(llvm::CodeGenOptLevel::Aggressive);
  const auto machine = llvm::cantFail(target.createTargetMachine());
  const auto jit = llvm::cantFail(llvm::orc::LLJITBuilder().setJITTargetMachineBuilder(target).create());
  for ([[maybe_unused]] auto iteration : state) {
    auto context = std::make_unique<llvm::LLVMContext>();
    auto module = llvm::cantFail(llvm::parseBitcodeFile({bitcode, ""}, *context));
    Optimize(*module, *machine);
    const auto tracker = jit->getMainJITDylib().createResourceTracker();
    llvm::cantFail(jit->addIRModule(tracker, {std::move(module), std::move(context)}));
    benchmark::DoNotOptimize(llvm::cantFail(jit->lookup("hotforge_entry")));
    llvm::cantFail(tracker->remove());
  }
}
BENCHMARK(LlvmAlone)->Iterations(10);

void ColdCall(benchmark::State& state) {
  hotforge::Cache cache(cpu::Backend::Create().value());
  const auto convolve = cache.Define<Convolution>("convolve", cpu::FromKernel<bench::Convolve>());
  convolve(nullptr, nullptr, 0, bench::kTaps).IgnoreError();  // This starts the compiler's process.
  cache.Clear();
  for ([[maybe_unused]] auto iteration : state) {
    if (!convolve(nullptr, nullptr, 0, bench::kTaps).ok()) state.SkipWithError("the compile failed");
    cache.Clear();
  }
}
BENCHMARK(ColdCall)->Iterations(10);

}  // namespace

int main(int argc, char** argv) {
  return bench::RunAndCompare(argc, argv, {{"cold call / LLVM alone", "ColdCall", "LlvmAlone", "at most 0.5"}});
}
