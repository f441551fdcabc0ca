#include "device_steps.hpp"

#include <hotforge/detail/host/run_compiler.hpp>

#include "base/cleanup.hpp"
#include "base/device_memory.hpp"
#include "base/pass_runner.hpp"
#include "driver_release.hpp"
#include "emit/emit.hpp"
#include "gpu/clamping.hpp"
#include "gpu/collectives.hpp"
#include "gpu/kernel_module.hpp"
#include "gpu/launch_constants.hpp"
#include "gpu/memory_hints.hpp"
#include "gpu/program_variables.hpp"
#include "specialize/constant_arguments.hpp"

namespace hotforge::cpu::detail {
namespace {

/// Takes one kernel to PTX. It is a local variable of `CompileForDevice`.
class DeviceCompilation {
 public:
  explicit DeviceCompilation(const device::Job& job) : job_(job) {}
  DeviceCompilation(const DeviceCompilation&) = delete;
  DeviceCompilation& operator=(const DeviceCompilation&) = delete;

  /// LLVM keeps a module's annotations under its address until it has been emitted, and a later module would get them.
  ~DeviceCompilation() {
    if (!workspace_.machine || !code_.ptx.empty()) return;
    for (llvm::Function& function : *workspace_.module) function.deleteBody();
    for (llvm::GlobalVariable& variable : workspace_.module->globals()) MakeImport(variable);
    EmitPtx(workspace_).IgnoreError();
  }

  /// Reads the kernel, and folds the constants that need no specializer.
  absl::Status Import() {
    absl::StatusOr<gpu::KernelModule> read = gpu::ReadKernel(job_, workspace_.context);
    const absl::StatusOr<Target> target = read.ok() ? gpu::TargetOf(*read->kernel) : read.status();
    if (!target.ok()) return target.status();
    kernel_ = read->kernel;
    workspace_.module = std::move(read->module);
    auto machine = NewMachine(*target, options_);
    if (!machine->isCompatibleDataLayout(workspace_.module->getDataLayout()))
      return absl::UnimplementedError("the kernel was built with short pointers; build it without -fcuda-short-ptr");
    workspace_.machine = std::move(machine);
    CopyStructsByWords();
    gpu::SpellOutClamping(*kernel_, job_);
    request_ = gpu::FoldNumbers(*kernel_, job_);
    if (job_.block.size() == 3) gpu::FoldBlock(*kernel_, std::span(job_.block).first<3>());
    FoldConstants(workspace_, *kernel_);
    return absl::OkStatus();
  }

  /// Folds the other constants. If it returns false, the module is of no use.
  bool Specialize() {
    gpu::ExposeCachedLoads(*kernel_, job_);
    gpu::NumberCollectives(*workspace_.module);
    specializer_ = SpecializerFor(workspace_, request_, options_, only_the_module_);
    if (specializer_->Run(*kernel_) && gpu::MayMissEachOther(workspace_)) return false;
    gpu::RemoveNumbers(*workspace_.module);
    for (const std::string& remark : specializer_->remarks()) code_.not_folded += remark + '\n';
    return true;
  }

  absl::StatusOr<device::Code> Finish() {
    Optimize();
    gpu::UsePlainConversions(*workspace_.module);
    gpu::MarkReadOnlyLoads(*kernel_, job_);
    for (const llvm::Argument& parameter : kernel_->args()) {
      if (parameter.use_empty()) code_.unread_parameters.push_back(parameter.getArgNo());
    }
    if (job_.keeps_ir) llvm::raw_string_ostream(code_.ir) << *workspace_.module;
    absl::StatusOr<std::vector<std::string>> imports = gpu::ImportVariables(*workspace_.module);
    absl::StatusOr<std::string> ptx = imports.ok() ? EmitPtx(workspace_) : imports.status();
    if (!ptx.ok()) return ptx.status();
    code_.imports = *std::move(imports);
    code_.ptx = *std::move(ptx);
    return code_;
  }

 private:
  void Optimize() {
    constexpr auto kLevel = &llvm::OptimizationLevel::O3;
    constexpr auto kNoLto = llvm::ThinOrFullLTOPhase::None;
    llvm::PipelineTuningOptions tuning;
    tuning.SLPVectorization = true;
    PassRunner runner(workspace_, tuning);
    runner.builder().registerPeepholeEPCallback([this](llvm::FunctionPassManager& passes, auto /*level*/) {
      if (specializer_) specializer_->AddPasses(passes);
    });
    runner.builder().registerLateLoopOptimizationsEPCallback(
        [](llvm::LoopPassManager& passes, auto /*level*/) { passes.addPass(gpu::UnrollOverLocals()); });
    runner.Run(runner.builder().buildModuleSimplificationPipeline(*kLevel, kNoLto), *workspace_.module);
    if (specializer_) specializer_->Finish(*kernel_, runner.function_analyses());
    runner.ForgetAnalyses();
    runner.Run(runner.builder().buildModuleOptimizationPipeline(*kLevel, kNoLto), *workspace_.module);
  }

  const device::Job& job_;
  const Options options_;
  Workspace workspace_;
  llvm::Function* kernel_ = nullptr;
  Request request_;
  HostCode only_the_module_;
  std::unique_ptr<specializer::Specializer> specializer_;
  device::Code code_;
};

absl::StatusOr<device::Code> RunDeviceSteps(const device::Job& job) {
  DeviceCompilation whole(job);
  if (absl::Status status = whole.Import(); !status.ok()) return status;
  if (whole.Specialize()) return whole.Finish();
  DeviceCompilation numbers_only(job);
  const absl::Status status = numbers_only.Import();
  absl::StatusOr<device::Code> code = status.ok() ? numbers_only.Finish() : status;
  if (!code.ok()) return code;
  code->warning =
      "only the kernel's numbers are folded, since its threads may come to one barrier, shuffle or vote from different "
      "places in the constant data";
  code->not_folded = code->warning + '\n';
  return code;
}

}  // namespace

absl::StatusOr<device::Code> CompileForDevice(const device::Job& job) {
  if (job.driver_release != HOTFORGE_DRIVER_RELEASE) {
    return absl::FailedPreconditionError(
        "the kernel's file was built by the driver of another release than hotforge-compiler's; build it again");
  }
  absl::StatusOr<device::Code> code;
  hotforge::detail::RunCompiler([&] { code = RunDeviceSteps(job); });
  return code;
}

}  // namespace hotforge::cpu::detail
