#include <llvm/ADT/StringMap.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/Triple.h>

#include <algorithm>
#include <array>
#include <hotforge/detail/base/text.hpp>
#include <map>

#include "compiler.hpp"
#include "ir.hpp"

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

/// Says whether a compiler may use the feature without being asked to. Virtual machines hide others, such as
/// `wbnoinvd`, and that must not keep code from loading.
bool CompilerMayUse(std::string_view feature) {
  constexpr std::array kPrefixes{"sse", "ssse", "avx",  "fma", "f16c", "bmi",  "lzcnt", "popcnt", "movbe", "cx16",
                                 "xop", "tbm",  "gfni", "adx", "sahf", "egpr", "ndd",   "ccmp",   "sve",   "lse"};
  return std::ranges::any_of(kPrefixes, [&](std::string_view prefix) { return feature.starts_with(prefix); });
}

}  // namespace

absl::StatusOr<Target> DescribeTarget(const Options& options) {
  if (options.optimization_level < 0 || options.optimization_level > 3) {
    return absl::InvalidArgumentError("optimization_level is " + std::to_string(options.optimization_level) +
                                      "; use 0, 1, 2 or 3");
  }
  Target target;
  target.compiler = "LLVM " LLVM_VERSION_STRING;
  target.triple = llvm::sys::getProcessTriple();
  std::string error;
  const llvm::Target* generator = FindGenerator(target.triple, error);
  if (generator == nullptr) return absl::UnimplementedError("LLVM cannot compile for this machine: " + error);

  std::map<std::string, bool> host;
  for (const auto& feature : llvm::sys::getHostCPUFeatures()) host.emplace(feature.first().str(), feature.second);
  target.cpu = options.target_cpu;
  if (target.cpu.empty() || target.cpu == "native") {
    target.cpu = llvm::sys::getHostCPUName().str();
    for (const auto& [name, on] : host) target.feature_flags += (on ? "+" : "-") + name + ',';
  }

  const auto describe = [&](const std::string& cpu, const std::string& flags) {
    return std::unique_ptr<llvm::MCSubtargetInfo>(
        generator->createMCSubtargetInfo(TripleArgument(target.triple), cpu, flags));
  };
  if (describe("", "")->isCPUStringValid(target.cpu)) {
    const auto subtarget = describe(target.cpu, target.feature_flags);
    for (const llvm::SubtargetFeatureKV& feature : subtarget->getAllProcessorFeatures()) {
      if (!subtarget->hasFeature(feature.Value)) continue;
      target.features.insert(feature.Key);
      const auto here = host.find(feature.Key);
      if (here != host.end() && !here->second && CompilerMayUse(feature.Key)) target.missing_feature = feature.Key;
    }
  }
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
