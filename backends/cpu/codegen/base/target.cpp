#include "target.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/Triple.h>

#include <hotforge/detail/base/made_once.hpp>
#include <hotforge/detail/base/text.hpp>
#include <map>

#include "host/machine.hpp"

namespace hotforge::cpu::detail {
namespace {

auto TripleArgument(const std::string& triple) {
#if LLVM_VERSION_MAJOR >= 21
  return llvm::Triple(triple);
#else
  return triple;
#endif
}

const llvm::Target* FindGenerator(const std::string& triple, std::string& error) {
  // Without the assembly parser, any inline assembly aborts.
  static const bool kInitialized = !llvm::InitializeNativeTarget() && !llvm::InitializeNativeTargetAsmPrinter() &&
                                   !llvm::InitializeNativeTargetAsmParser();
  return kInitialized ? llvm::TargetRegistry::lookupTarget(TripleArgument(triple), error) : nullptr;
}

/// It lists none for an unknown processor.
void ListFeatures(const llvm::Target& generator, Target& target) {
  const auto describe = [&](const std::string& cpu, const std::string& flags) {
    return std::unique_ptr<llvm::MCSubtargetInfo>(
        generator.createMCSubtargetInfo(TripleArgument(target.triple), cpu, flags));
  };
  target.features.clear();
  if (!describe("", "")->isCPUStringValid(target.cpu)) return;
  const auto subtarget = describe(target.cpu, target.feature_flags);
  for (const llvm::SubtargetFeatureKV& feature : subtarget->getAllProcessorFeatures()) {
    if (subtarget->hasFeature(feature.Value)) target.features.insert(feature.Key);
  }
}

/// This takes a millisecond, so it is done once.
Target DescribeThisMachine(const llvm::Target& generator) {
  Target target{llvm::sys::getProcessTriple(), llvm::sys::getHostCPUName().str(), {}, {}};
  std::map<std::string, bool> sorted;
  for (const auto& feature : llvm::sys::getHostCPUFeatures()) sorted.emplace(feature.first().str(), feature.second);
  // On Arm, LLVM reads few features, and takes the rest from the model. So a model that it does not know would lack
  // them.
  if (llvm::Triple(target.triple).isAArch64()) {
    for (const llvm::StringRef name : llvm::split(ThisMachine().features, ',')) sorted[name.str()] = true;
  }
  for (const auto& [name, on] : sorted) target.feature_flags += (on ? "+" : "-") + name + ',';
  ListFeatures(generator, target);
  return target;
}

}  // namespace

absl::StatusOr<Target> DescribeTarget(const std::string& cpu, std::span<const std::string> absent_features) {
  const std::string triple = llvm::sys::getProcessTriple();
  std::string error;
  const llvm::Target* generator = FindGenerator(triple, error);
  if (generator == nullptr) return absl::UnimplementedError("LLVM cannot compile for this machine: " + error);
  static hotforge::detail::MadeOnce<Target> this_machine;
  Target target = cpu.empty() ? this_machine.Get([generator] { return DescribeThisMachine(*generator); })
                              : Target{triple, cpu, {}, {}};

  std::string withheld;
  for (const std::string& feature : absent_features) {
    if (cpu.empty() && target.features.contains(feature)) withheld += '-' + feature + ',';
  }
  target.feature_flags += withheld;
  if (!cpu.empty() || !withheld.empty()) ListFeatures(*generator, target);
  if (target.features.empty() || (llvm::Triple(target.triple).isX86() && !target.features.contains("64bit"))) {
    return absl::InvalidArgumentError("target_cpu " + hotforge::detail::Quoted(target.cpu) + " is no processor of " +
                                      target.triple + "; `clang --print-supported-cpus` lists them");
  }
  return target;
}

std::unique_ptr<llvm::TargetMachine> NewMachine(const Target& target, const Options& options) {
  llvm::TargetOptions settings;
  settings.AllowFPOpFusion = options.contract || options.fast_math ? llvm::FPOpFusion::Fast : llvm::FPOpFusion::Strict;
  std::string unused;  // `DescribeTarget` has found the generator before.
  return std::unique_ptr<llvm::TargetMachine>(
      FindGenerator(target.triple, unused)
          ->createTargetMachine(TripleArgument(target.triple), target.cpu, target.feature_flags, settings,
                                llvm::Reloc::PIC_, llvm::CodeModel::Small,
                                static_cast<llvm::CodeGenOptLevel>(options.optimization_level)));
}

}  // namespace hotforge::cpu::detail
