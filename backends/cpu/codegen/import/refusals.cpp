#include "refusals.hpp"

#include <llvm/IR/Constants.h>
#include <llvm/Target/TargetMachine.h>

#include <algorithm>
#include <array>
#include <span>
#include <string_view>
#include <utility>

#include "exchange/symbol_name.hpp"

namespace hotforge::cpu::detail {
namespace {

absl::Status Refuse(const std::string& message) { return absl::FailedPreconditionError(message); }

absl::Status CheckStartupCode(const llvm::Module& module) {
  for (const char* list : {"llvm.global_ctors", "llvm.global_dtors"}) {
    const llvm::GlobalVariable* table = module.getNamedGlobal(list);
    if (table == nullptr || !table->hasInitializer() || table->getInitializer()->getNumOperands() == 0) continue;
    const llvm::Constant* function = table->getInitializer()->getAggregateElement(0U)->getAggregateElement(1U);
    return Refuse("the IR has the global constructor or destructor " + ReadableName(function->getName()) +
                  ", which compiled code does not run; do that work in the host");
  }
  return absl::OkStatus();
}

absl::Status CheckVariable(const llvm::GlobalVariable& variable) {
  const llvm::StringRef name = variable.getName();
  if (variable.isThreadLocal()) {
    return Refuse("the code uses the thread_local " + ReadableName(name) +
                  ", which compiled code cannot share with the host; pass it as an argument");
  }
  if (variable.isDeclaration() || variable.isConstant() || name.starts_with("llvm.")) return absl::OkStatus();
  return Refuse("the code uses the mutable " + std::string(name.starts_with("_ZZ") ? "static local " : "global ") +
                ReadableName(name) +
                ", which compiled code cannot share with the host; make it constant, or pass it as an argument");
}

/// How the names of some intrinsics start, and the feature that they need.
using Family = std::pair<std::string_view, std::string_view>;

constexpr std::array kX86Families{Family{"avx512bf16.", "avx512bf16"},
                                  Family{"avx512fp16.", "avx512fp16"},
                                  Family{"avx512.", "avx512f"},
                                  Family{"avx10.", "avx512fp16"},
                                  Family{"avx2.", "avx2"},
                                  Family{"avx.", "avx"},
                                  Family{"sse42.", "sse4.2"},
                                  Family{"sse41.", "sse4.1"},
                                  Family{"sse4a.", "sse4a"},
                                  Family{"ssse3.", "ssse3"},
                                  Family{"sse3.", "sse3"},
                                  Family{"xop.", "xop"},
                                  Family{"tbm.", "tbm"},
                                  Family{"fma.", "fma"},
                                  Family{"bmi.bextr", "bmi"},
                                  Family{"bmi.", "bmi2"},
                                  Family{"aesni.", "aes"},
                                  Family{"pclmulqdq", "pclmul"},
                                  Family{"sha", "sha"},
                                  Family{"vgf2p8", "gfni"},
                                  Family{"vcvtps2ph", "f16c"},
                                  Family{"rdrand", "rdrnd"},
                                  Family{"rdseed", "rdseed"},
                                  Family{"xbegin", "rtm"},
                                  Family{"tile", "amx-tile"},
                                  Family{"tdp", "amx-tile"},
                                  Family{"ldtilecfg", "amx-tile"}};

constexpr std::array kArmFamilies{Family{"sve.", "sve"},
                                  Family{"sme.", "sme"},
                                  Family{"crc32", "crc"},
                                  Family{"crypto.aes", "aes"},
                                  Family{"neon.pmull64", "aes"},
                                  Family{"crypto.sha512", "sha3"},
                                  Family{"crypto.sha", "sha2"},
                                  Family{"crypto.sm", "sm4"},
                                  Family{"crypto.", "sha3"},
                                  Family{"neon.sdot", "dotprod"},
                                  Family{"neon.udot", "dotprod"},
                                  Family{"neon.usdot", "i8mm"},
                                  Family{"neon.smmla", "i8mm"},
                                  Family{"neon.ummla", "i8mm"},
                                  Family{"neon.usmmla", "i8mm"},
                                  Family{"neon.bf", "bf16"},
                                  Family{"neon.fmlal", "fp16fml"},
                                  Family{"neon.fmlsl", "fp16fml"},
                                  Family{"neon.sqrdmlah", "rdm"},
                                  Family{"neon.sqrdmlsh", "rdm"},
                                  Family{"neon.vcadd", "complxnum"},
                                  Family{"neon.vcmla", "complxnum"},
                                  Family{"neon.frint32", "fptoint"},
                                  Family{"neon.frint64", "fptoint"},
                                  Family{"frint", "fptoint"},
                                  Family{"fjcvtzs", "jsconv"},
                                  Family{"rndr", "rand"}};

/// Returns the feature that an intrinsic's name implies, as in `avx512.mask.…`. It is empty if none is known.
std::string_view FeatureFor(std::string_view intrinsic, const llvm::Triple& triple) {
  std::span<const Family> families;
  if (triple.isX86()) families = kX86Families;
  if (triple.isAArch64()) families = kArmFamilies;
  const auto family = std::ranges::find_if(families, [&](const Family& f) { return intrinsic.starts_with(f.first); });
  return family == families.end() ? "" : family->second;
}

/// Refuses what the verifier accepts but the code generator aborts on.
absl::Status CheckFunction(const llvm::Function& function, const llvm::Triple& triple, const Target& target) {
  const std::string name = ReadableName(function.getName());
  namespace conventions = llvm::CallingConv;
  const conventions::ID convention = function.getCallingConv();
  if (convention != conventions::C && convention != conventions::Fast && convention != conventions::Cold) {
    return Refuse(name + " has a calling convention other than C's");
  }
  if (function.hasGC()) return Refuse(name + " needs a garbage collector, which compiled code does not have");
  if (!function.isIntrinsic()) return absl::OkStatus();
  if (function.getIntrinsicID() == llvm::Intrinsic::not_intrinsic) return Refuse("LLVM has no intrinsic " + name);
  if (!function.isTargetIntrinsic()) return absl::OkStatus();
  llvm::StringRef rest = function.getName();
  if (!rest.consume_front(("llvm." + llvm::Triple::getArchTypePrefix(triple.getArch()) + ".").str())) {
    return Refuse("the intrinsic " + name + " belongs to another target than " + triple.str());
  }
  const std::string_view feature = FeatureFor(rest, triple);
  if (feature.empty() || target.features.contains(feature)) return absl::OkStatus();
  return Refuse("the intrinsic " + name + " needs " + std::string(feature) + ", which " + target.cpu + " lacks");
}

}  // namespace

absl::Status CheckSupported(const Workspace& workspace, const Target& target) {
  const llvm::Triple& triple = workspace.machine->getTargetTriple();
  const llvm::Triple given(workspace.module->getTargetTriple());
  if (given.getArch() != triple.getArch() ||
      (given.getOS() != triple.getOS() && given.getOS() != llvm::Triple::UnknownOS)) {
    return Refuse("the IR is for " + given.str() + ", not for " + triple.str());
  }
  absl::Status status = CheckStartupCode(*workspace.module);
  // A static local comes before its guard variable, so the error names the one that the user knows.
  for (const llvm::GlobalVariable& variable : workspace.module->globals()) status.Update(CheckVariable(variable));
  for (const llvm::Function& function : *workspace.module) status.Update(CheckFunction(function, triple, target));
  for (const llvm::GlobalIFunc& resolver : workspace.module->ifuncs()) {
    status.Update(Refuse(ReadableName(resolver.getName()) +
                         " is chosen by CPU when loaded; compiled code is already for one CPU, so drop target_clones"));
  }
  return status;
}

}  // namespace hotforge::cpu::detail
