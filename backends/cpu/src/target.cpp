#include "target.hpp"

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
#include <hotforge/detail/text.hpp>
#include <map>

namespace hotforge::cpu::detail {
namespace {

auto TripleArgument(const std::string& triple) {
#if LLVM_VERSION_MAJOR >= 21
  return llvm::Triple(triple);
#else
  return triple;
#endif
}

bool InitializeLlvm() {
  // Without the assembly parser, any inline assembly aborts.
  static const bool kInitialized = !llvm::InitializeNativeTarget() && !llvm::InitializeNativeTargetAsmPrinter() &&
                                   !llvm::InitializeNativeTargetAsmParser();
  return kInitialized;
}

/// Virtual machines hide features, such as `wbnoinvd`, that no compiler uses unasked.
bool CompilerMayUse(std::string_view feature) {
  constexpr std::array kPrefixes{"sse", "ssse", "avx",  "fma", "f16c", "bmi",  "lzcnt", "popcnt", "movbe", "cx16",
                                 "xop", "tbm",  "gfni", "adx", "sahf", "egpr", "ndd",   "ccmp",   "sve",   "lse"};
  return std::ranges::any_of(kPrefixes, [&](std::string_view prefix) { return feature.starts_with(prefix); });
}

}  // namespace

absl::StatusOr<Target> Target::Create(const Options& options) {
  if (options.optimization_level < 0 || options.optimization_level > 3) {
    return absl::InvalidArgumentError("optimization_level is " + std::to_string(options.optimization_level) +
                                      "; use 0, 1, 2 or 3");
  }
  Target target;
  target.optimization_level_ = options.optimization_level;
  target.contract_ = options.contract || options.fast_math;
  target.triple_ = llvm::sys::getProcessTriple();
  std::string error;
  if (InitializeLlvm()) target.backend_ = llvm::TargetRegistry::lookupTarget(TripleArgument(target.triple_), error);
  if (target.backend_ == nullptr) return absl::UnimplementedError("LLVM cannot compile for this machine: " + error);

  std::map<std::string, bool> host;
  for (const auto& feature : llvm::sys::getHostCPUFeatures()) host.emplace(feature.first().str(), feature.second);
  target.cpu_ = options.target_cpu;
  if (target.cpu_.empty() || target.cpu_ == "native") {
    target.cpu_ = llvm::sys::getHostCPUName().str();
    for (const auto& [name, on] : host) target.feature_flags_ += (on ? "+" : "-") + name + ',';
  }

  const auto describe = [&](const std::string& cpu, const std::string& flags) {
    return std::unique_ptr<llvm::MCSubtargetInfo>(
        target.backend_->createMCSubtargetInfo(TripleArgument(target.triple_), cpu, flags));
  };
  if (describe("", "")->isCPUStringValid(target.cpu_)) {
    const auto subtarget = describe(target.cpu_, target.feature_flags_);
    for (const llvm::SubtargetFeatureKV& feature : subtarget->getAllProcessorFeatures()) {
      if (!subtarget->hasFeature(feature.Value)) continue;
      target.features_.insert(feature.Key);
      const auto here = host.find(feature.Key);
      if (here != host.end() && !here->second && CompilerMayUse(feature.Key)) target.missing_feature_ = feature.Key;
    }
  }
  if (target.features_.empty() || (llvm::Triple(target.triple_).isX86() && !target.features_.contains("64bit"))) {
    return absl::InvalidArgumentError("target_cpu " + hotforge::detail::Quoted(target.cpu_) + " is no processor of " +
                                      target.triple_ + "; `clang --print-supported-cpus` lists them");
  }
  return target;
}

std::unique_ptr<llvm::TargetMachine> Target::NewMachine() const {
  llvm::TargetOptions options;
  options.AllowFPOpFusion = contract_ ? llvm::FPOpFusion::Fast : llvm::FPOpFusion::Strict;
  return std::unique_ptr<llvm::TargetMachine>(
      backend_->createTargetMachine(TripleArgument(triple_), cpu_, feature_flags_, options, llvm::Reloc::PIC_,
                                    llvm::CodeModel::Small, static_cast<llvm::CodeGenOptLevel>(optimization_level_)));
}

}  // namespace hotforge::cpu::detail
