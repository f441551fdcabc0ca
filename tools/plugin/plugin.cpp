// Clang loads this plugin when hotforge-cc or hotforge-c++ runs it. It copies the module into the object once LLVM has
// simplified it, and before it is vectorized or unrolled for the build's processor. The host's code is finished from
// the same module, so the two agree on all that the language leaves open. See object_records.hpp for what is written.
#include <llvm/CodeGen/UnreachableBlockElim.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Transforms/Scalar/LowerConstantIntrinsics.h>
#if LLVM_VERSION_MAJOR >= 22
#include <llvm/Plugins/PassPlugin.h>
#else
#include <llvm/Passes/PassPlugin.h>
#endif

#include <array>
#include <concepts>

#include "cloning.hpp"
#include "cuda/device_half.hpp"
#include "cuda/host_half.hpp"
#include "cuda/square_roots.hpp"
#include "cuda/stub_names.hpp"
#include "driver_release.hpp"
#include "inline_sources.hpp"
#include "loops.hpp"
#include "mistakes.hpp"
#include "weaken.hpp"
#include "write_records.hpp"

namespace hotforge::plugin {
namespace {

// A module can come by twice, as with fat LTO objects, or when its IR is saved and compiled later.
constexpr llvm::StringRef kHasRecords = "hotforge.records";
constexpr llvm::StringRef kHasKernelRecords = "hotforge.kernel_records";

/// Code for any other processor is left as it is.
bool CanRunHotforge(const llvm::Module& module) {
  const llvm::Triple triple(module.getTargetTriple());
  const std::array machines{llvm::Triple::x86_64, llvm::Triple::aarch64, llvm::Triple(LLVM_HOST_TRIPLE).getArch()};
  const bool has_short_pointers = triple.isX32() || triple.getEnvironment() == llvm::Triple::GNUILP32;
  return triple.isOSLinux() && llvm::is_contained(machines, triple.getArch()) && !has_short_pointers;
}

void NoteSources(llvm::Module& module) {
  PrepareMarkers(module);
  NameStubsAsNvccDoes(module);
  UseExactSquareRoots(module);
  if (CanRunHotforge(module)) DigestInlineSources(module);
}

void AddRecords(llvm::Module& module) {
  const Selection selection = SelectDefinitions(module);
  ReportMistakes(module, selection);
  if (selection.definitions.empty() && selection.marked_only.empty()) return;
  WriteRecords(module, selection, TakeSnapshot(module, selection));
  module.getOrInsertNamedMetadata(kHasRecords);
}

void RecordAndAddGates(llvm::Module& module) {
  const bool is_wanted = CanRunHotforge(module) && module.getNamedMetadata(kHasRecords) == nullptr;
  const auto interpreters = TakeInterpreters(module, /*only_stripped=*/!is_wanted);
  if (is_wanted) AddRecords(module);
  for (const std::unique_ptr<MarkedInterpreter>& interpreter : interpreters) interpreter->AddGates();
}

void RecordCudaFile(llvm::Module& module) {
  if (module.getNamedMetadata(kHasKernelRecords) != nullptr) return;
  const bool is_for_gpu = llvm::Triple(module.getTargetTriple()).getArch() == llvm::Triple::nvptx64;
  if (!is_for_gpu && !RecordKernels(module)) return;
  if (is_for_gpu) HandOverDeviceHalf(module);
  module.getOrInsertNamedMetadata(kHasKernelRecords);
}

void Finish(llvm::Module& module) {
  if (module.getNamedMetadata(kHasRecords) != nullptr) WeakenLostReferences(module);
}

/// Runs one step on a module, at any optimization level.
class Step : public llvm::PassInfoMixin<Step> {
 public:
  explicit Step(void (*step)(llvm::Module&)) : step_(step) {}

  // NOLINTBEGIN(readability-identifier-naming): the pass manager calls these by name.
  llvm::PreservedAnalyses run(llvm::Module& module, llvm::ModuleAnalysisManager& /*manager*/) const {
    const bool has_markers = HasMarkers(module);
    const bool had_kernel_records = module.getNamedMetadata(kHasKernelRecords) != nullptr;
    step_(module);
    // No other step changes a function's body.
    return has_markers || had_kernel_records != (module.getNamedMetadata(kHasKernelRecords) != nullptr)
               ? llvm::PreservedAnalyses::none()
               : llvm::PreservedAnalyses::all();
  }
  static bool isRequired() { return true; }
  // NOLINTEND(readability-identifier-naming)

 private:
  void (*step_)(llvm::Module&);
};

/// Makes a pass run on functions that are not to be optimized.
template <std::default_initializable Pass>
struct Required : Pass {
  static bool isRequired() { return true; }  // NOLINT(readability-identifier-naming)
};

void Register(llvm::PassBuilder& builder) {
  builder.registerPipelineStartEPCallback(
      [](llvm::ModulePassManager& passes, auto... /*context*/) { passes.addPass(Step(NoteSources)); });
  builder.registerOptimizerEarlyEPCallback([](llvm::ModulePassManager& passes, auto... /*context*/) {
    passes.addPass(Step(RecordAndAddGates));
    passes.addPass(Step(RecordCudaFile));
  });
  builder.registerOptimizerLastEPCallback([](llvm::ModulePassManager& passes, auto... /*context*/) {
    // Without optimization, or with ThinLTO, these would happen too late for `Finish` to see which calls they remove.
    passes.addPass(llvm::createModuleToFunctionPassAdaptor(Required<llvm::LowerConstantIntrinsicsPass>()));
    passes.addPass(llvm::createModuleToFunctionPassAdaptor(Required<llvm::UnreachableBlockElimPass>()));
    passes.addPass(Step(Finish));
    passes.addPass(GuardMarkersFromCloning());
  });
}

}  // namespace
}  // namespace hotforge::plugin

// NOLINTNEXTLINE(readability-identifier-naming): Clang looks for this name.
extern "C" [[gnu::visibility("default")]] llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  llvm::PassPluginLibraryInfo plugin{};
  plugin.APIVersion = LLVM_PLUGIN_API_VERSION;
  plugin.PluginName = "hotforge";
  plugin.PluginVersion = HOTFORGE_DRIVER_RELEASE;
  plugin.RegisterPassBuilderCallbacks = hotforge::plugin::Register;
  return plugin;
}
