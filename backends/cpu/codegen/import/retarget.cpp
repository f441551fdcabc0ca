#include "retarget.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Operator.h>
#include <llvm/TargetParser/Triple.h>

#include <array>

#include "base/cleanup.hpp"
#include "base/libm.hpp"
#include "prepare.hpp"

namespace hotforge::cpu::detail {
namespace {

/// Says whether the registers that pass such a value depend on the processor's features.
bool IsPassedByFeatures(const llvm::Type* type) {
  if (llvm::isa<llvm::ScalableVectorType>(type)) return false;  // Only one kind of register can hold it.
  if (type->isVectorTy()) return type->getScalarSizeInBits() == 1 || type->getPrimitiveSizeInBits() > 128;
  return llvm::any_of(type->subtypes(), IsPassedByFeatures);
}

/// Other conventions pass or save vector registers, at the width that the processor has.
bool IsUsual(llvm::CallingConv::ID convention) {
  return convention == llvm::CallingConv::C || convention == llvm::CallingConv::Fast ||
         convention == llvm::CallingConv::Cold;
}

bool DependsOnFeatures(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  if (call == nullptr || llvm::isa<llvm::IntrinsicInst>(call) || call->isInlineAsm()) return false;
  return !IsUsual(call->getCallingConv()) || IsPassedByFeatures(call->getType()) ||
         llvm::any_of(call->args(), [](const llvm::Use& argument) { return IsPassedByFeatures(argument->getType()); });
}

/// Says whether one statement of assembly is empty, or is a common instruction that can touch no vector register.
bool IsHarmless(llvm::StringRef statement) {
  constexpr llvm::StringRef kMnemonics =
      "nop pause lfence mfence sfence rdtsc rdtscp yield isb dmb dsb "
      "bswap bsf bsr lzcnt tzcnt popcnt crc32 rol ror mul mulx div adc xadd xchg cmpxchg umulh";
  auto [mnemonic, operands] = llvm::getToken(statement.split('#').first);
  if (mnemonic == "rep" || mnemonic == "lock") return IsHarmless(operands);
  // On Arm, `mul` is also an instruction for vectors, whose operands have a dot.
  if (operands.contains('.')) return false;
  const bool has_size = llvm::StringRef("bwlq").contains(mnemonic.take_back());
  return mnemonic.empty() || llvm::any_of(llvm::split(kMnemonics, ' '), [&, name = mnemonic](llvm::StringRef listed) {
           return name == listed || (has_size && name.drop_back() == listed);
         });
}

/// The list of what assembly clobbers was written for the processor of its file. With another, more registers are live
/// around it, such as the upper halves of vectors.
bool HasAssemblyForItsTarget(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  if (call == nullptr || !call->isInlineAsm()) return false;
  llvm::SmallVector<llvm::StringRef> statements;
  llvm::SplitString(llvm::cast<llvm::InlineAsm>(call->getCalledOperand())->getAsmString(), statements, "\n;");
  return !llvm::all_of(statements, IsHarmless);
}

/// A newer processor's own conversion to `bfloat` flushes denormals to zero.
bool MakesBfloat(const llvm::Instruction& instruction) { return instruction.getType()->getScalarType()->isBFloatTy(); }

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

/// Returns the function that the host calls for an intrinsic whose last bit depends on who computes it, or null.
llvm::Value* LibraryFunctionOf(llvm::IntrinsicInst& call) {
  const bool is_float = call.getType()->isFloatTy();
  if (call.getIntrinsicID() == llvm::Intrinsic::powi && (is_float || call.getType()->isDoubleTy()) &&
      !llvm::isa<llvm::Constant>(call.getArgOperand(1))) {
    return call.getModule()
        ->getOrInsertFunction(is_float ? "__powisf2" : "__powidf2", call.getFunctionType())
        .getCallee();
  }
  const llvm::MDNode* named = call.getMetadata(kLibraryFunctionMetadata);
  if (named == nullptr || !IsInexactMath(call)) return nullptr;
  return llvm::mdconst::dyn_extract_or_null<llvm::Function>(named->getOperand(0));
}

/// Given a constant, LLVM would rewrite an intrinsic such as `pow`, for which the host calls a library at run time.
void CallLibraryAsTheHostDoes(llvm::Instruction& instruction) {
  auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
  if (call == nullptr || !call->getType()->isFloatingPointTy() || call->hasApproxFunc()) return;
  llvm::Value* function = LibraryFunctionOf(*call);
  if (function == nullptr) return;
  call->setCalledFunction(call->getFunctionType(), function);
  auto& library_call = llvm::cast<llvm::CallBase>(instruction);
  library_call.setDoesNotAccessMemory();
  library_call.setDoesNotThrow();
  library_call.addFnAttr(llvm::Attribute::WillReturn);
}

/// By default, each atomic operation on Arm calls a helper that chooses its instructions. Each binary has its own
/// hidden copy of those helpers, which compiled code cannot reach, and need not, since its processor is known.
void KeepAtomicsInline(llvm::Function& function) {
  auto flags = llvm::to_vector(llvm::split(function.getFnAttribute("target-features").getValueAsString(), ','));
  if (!llvm::is_contained(flags, "+outline-atomics")) return;
  llvm::erase(flags, "+outline-atomics");
  function.addFnAttr("target-features", llvm::join(flags, ","));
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
    if (!options.fast_math) CallLibraryAsTheHostDoes(instruction);
    instruction.setMetadata(kLibraryFunctionMetadata, nullptr);
  }
  KeepAtomicsInline(function);
  const bool must_stay_apart = llvm::any_of(llvm::instructions(function), [](const llvm::Instruction& instruction) {
    return DependsOnFeatures(instruction) || MakesBfloat(instruction) || HasAssemblyForItsTarget(instruction);
  });
  if (!must_stay_apart && IsUsual(function.getCallingConv()) && !IsPassedByFeatures(function.getFunctionType())) {
    TakeTargetsFeatures(function, target);
  }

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
  if (must_stay_apart) ForbidInlining(function);
}

}  // namespace hotforge::cpu::detail
