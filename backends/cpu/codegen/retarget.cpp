#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Operator.h>
#include <llvm/TargetParser/Triple.h>

#include <array>

#include "ir.hpp"
#include "target.hpp"

// A function from the host was built for the processor and the flags of its own file. This file moves it to the
// compile's processor, and keeps all that bears on its results and on how it calls the host.
namespace hotforge::cpu::detail {
namespace {

/// Says whether the registers that pass such a value depend on the processor's features.
bool IsPassedByFeatures(const llvm::Type* type) {
  if (type->isVectorTy()) return type->getScalarSizeInBits() == 1 || type->getPrimitiveSizeInBits() != 128;
  return llvm::any_of(type->subtypes(), IsPassedByFeatures);
}

bool CallsDependOnFeatures(const llvm::Function& function) {
  return IsPassedByFeatures(function.getFunctionType()) ||
         llvm::any_of(llvm::instructions(function), [](const llvm::Instruction& instruction) {
           const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
           return call != nullptr && !llvm::isa<llvm::IntrinsicInst>(call) && !call->isInlineAsm() &&
                  (IsPassedByFeatures(call->getType()) || llvm::any_of(call->args(), [](const llvm::Use& argument) {
                     return IsPassedByFeatures(argument->getType());
                   }));
         });
}

/// Says whether the host's code generator rounds `a * b + c` once, for numbers of this type.
bool HostFuses(const llvm::Function& function, const llvm::Type& type) {
  const auto has = [&function](llvm::StringRef feature) {
    return llvm::is_contained(llvm::split(function.getFnAttribute("target-features").getValueAsString(), ','), feature);
  };
  if (type.isHalfTy()) return has("+avx512fp16") || has("+fullfp16");
  return (type.isFloatTy() || type.isDoubleTy()) &&
         (!llvm::Triple(function.getParent()->getTargetTriple()).isX86() || has("+fma") || has("+fma4"));
}

void FuseAsTheHostDoes(llvm::Instruction& instruction) {
  llvm::Function& function = *instruction.getFunction();
  auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
  const llvm::Intrinsic::ID id = call != nullptr ? call->getIntrinsicID() : llvm::Intrinsic::not_intrinsic;
  const bool may_fuse = id == llvm::Intrinsic::fmuladd || id == llvm::Intrinsic::experimental_constrained_fmuladd;
  const bool may_contract = llvm::isa<llvm::FPMathOperator>(instruction) && instruction.hasAllowContract();
  if (!may_fuse && !may_contract) return;
  if (!HostFuses(function, *instruction.getType()->getScalarType())) {
    if (may_contract) instruction.setHasAllowContract(false);
  } else if (may_fuse) {
    // Those that stay as they are will be split.
    const llvm::Intrinsic::ID fused =
        id == llvm::Intrinsic::fmuladd ? llvm::Intrinsic::fma : llvm::Intrinsic::experimental_constrained_fma;
    const std::string name = llvm::Intrinsic::getName(fused, {call->getType()}, function.getParent());
    call->setCalledFunction(function.getParent()->getOrInsertFunction(name, call->getFunctionType()));
  }
}

/// A feature that the function's file or attribute turns on or off stays so, and all others become the target's.
void TakeTargetsFeatures(llvm::Function& function, const Target& target) {
  std::string differences;
  for (const llvm::StringRef flag : llvm::split(function.getFnAttribute("target-features").getValueAsString(), ',')) {
    if (!flag.empty() && flag.starts_with("+") != target.features.contains(std::string_view(flag.drop_front()))) {
      differences += flag.str() + ',';
    }
  }
  for (const char* name : {"target-cpu", "target-features", "tune-cpu"}) function.removeFnAttr(name);
  if (!differences.empty()) function.addFnAttr("target-features", target.feature_flags + differences);
}

}  // namespace

void Retarget(llvm::Function& function, const Target& target, const Options& options) {
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (!options.contract && !options.fast_math) FuseAsTheHostDoes(instruction);
  }
  if (!CallsDependOnFeatures(function)) TakeTargetsFeatures(function, target);

  // These ask for tables or hooks that only the host's own object can have.
  constexpr std::array kForTheHostOnly{"patchable-function-entry",
                                       "patchable-function-prefix",
                                       "function-instrument",
                                       "xray-instruction-threshold",
                                       "instrument-function-entry-inlined",
                                       "instrument-function-exit-inlined",
                                       "fentry-call",
                                       "split-stack"};
  for (const char* name : kForTheHostOnly) function.removeFnAttr(name);
  // The backend's options say what to optimize for.
  function.removeFnAttr(llvm::Attribute::OptimizeForSize);
  function.removeFnAttr(llvm::Attribute::MinSize);
  FitToOptions(function, options);
}

}  // namespace hotforge::cpu::detail
