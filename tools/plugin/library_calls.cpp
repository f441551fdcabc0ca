#include "library_calls.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/TargetParser/Triple.h>

#include "exchange/math_names.hpp"

namespace hotforge::plugin {
namespace {

std::string MemoryFunctionFor(const llvm::MemIntrinsic& call) {
  constexpr std::uint64_t kMostBytesInline = 1024;
  const auto* length = llvm::dyn_cast<llvm::ConstantInt>(call.getLength());
  if (length != nullptr && (length->getZExtValue() <= kMostBytesInline || call.getFunction()->hasOptSize())) return "";
  switch (call.getIntrinsicID()) {
    case llvm::Intrinsic::memcpy: return "memcpy";
    case llvm::Intrinsic::memmove: return "memmove";
    case llvm::Intrinsic::memset: return "memset";
    default: return "";
  }
}

bool IsX86(const llvm::Instruction& instruction) {
  return llvm::Triple(instruction.getModule()->getTargetTriple()).isX86();
}

/// Says whether the processor that a call is built for has no instruction for this exact operation. Arm has them all.
bool LacksInstruction(llvm::StringRef name, const llvm::Instruction& call) {
  const llvm::StringRef features = call.getFunction()->getFnAttribute("target-features").getValueAsString();
  const auto is_among = [name](llvm::StringRef names) { return llvm::is_contained(llvm::split(names, ' '), name); };
  const bool lacks = is_among("lround llround") ||
                     (name == "fma" && !features.contains("+fma") && !call.hasAllowReassoc()) ||
                     (is_among("floor ceil trunc rint nearbyint round") && !features.contains("+sse4.1"));
  return lacks && IsX86(call);
}

/// Returns the name of the function for `double`.
llvm::StringRef MathFunctionFor(const llvm::Instruction& instruction) {
  if (instruction.getOpcode() == llvm::Instruction::FRem) {
    return llvm::isa<llvm::Constant>(instruction.getOperand(1)) ? "" : "fmod";  // A power of 2 needs no call.
  }
  const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
  if (call == nullptr || call->getCalledFunction()->isTargetIntrinsic()) return "";
  const llvm::StringRef name = llvm::Intrinsic::getBaseName(call->getIntrinsicID()).rsplit('.').second;
  const bool may_become_root = name == "pow" && call->hasApproxFunc() && llvm::isa<llvm::Constant>(call->getOperand(1));
  return (HasNoInstruction(name) && !may_become_root) || LacksInstruction(name, *call) ? name : "";
}

llvm::FunctionType* PrototypeFor(const llvm::Instruction& instruction) {
  llvm::IRBuilder<> types(instruction.getContext());
  if (llvm::isa<llvm::MemIntrinsic>(instruction)) {
    llvm::Type* const pointer = types.getPtrTy();
    llvm::Type* const source = llvm::isa<llvm::MemSetInst>(instruction) ? types.getInt32Ty() : pointer;
    return llvm::FunctionType::get(pointer, {pointer, source, types.getInt64Ty()}, false);
  }
  llvm::SmallVector<llvm::Type*> parameters;
  for (const llvm::Value* operand : instruction.operand_values()) {
    llvm::Type* const type = operand->getType()->getScalarType();
    if (type->isFloatingPointTy() || type->isIntegerTy()) parameters.push_back(type);
  }
  return llvm::FunctionType::get(instruction.getType()->getScalarType(), parameters, false);
}

bool UsesEnvironment(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  if (call == nullptr) return false;
  if (const auto* assembly = llvm::dyn_cast<llvm::InlineAsm>(call->getCalledOperand())) {
    return llvm::any_of(llvm::split("mxcsr fldcw fldenv fpcr fpsr", ' '), [assembly](llvm::StringRef word) {
      return llvm::StringRef(assembly->getAsmString()).contains_insensitive(word);
    });
  }
  constexpr llvm::StringRef kPrefixes =
      "fesetround fesetenv fesetmode feholdexcept feupdateenv feclearexcept fetestexcept feenableexcept "
      "llvm.set.rounding llvm.set.fp llvm.reset.fp llvm.x86.sse.ldmxcsr llvm.x86.sse.stmxcsr llvm.aarch64.set.fp "
      "llvm.aarch64.get.fpsr";
  const llvm::StringRef name = call->getCalledOperand()->getName();
  return (name.starts_with("fe") || name.starts_with("llvm.")) &&
         llvm::any_of(llvm::split(kPrefixes, ' '), [name](llvm::StringRef prefix) { return name.starts_with(prefix); });
}

}  // namespace

bool HasNoInstruction(llvm::StringRef name) {
  return cpu::detail::IsInexactMathName(name) || name.starts_with("ldexp");
}

std::string LibraryFunctionFor(const llvm::Instruction& instruction) {
  if (const auto* call = llvm::dyn_cast<llvm::MemIntrinsic>(&instruction)) return MemoryFunctionFor(*call);
  if (instruction.getNumOperands() == 0) return "";
  const llvm::Type* type = instruction.getOperand(0)->getType()->getScalarType();
  const llvm::StringRef name = type->isFloatingPointTy() ? MathFunctionFor(instruction) : "";
  if (name.empty() || type->isDoubleTy()) return name.str();
  if (type->isFloatTy()) return name.str() + 'f';
  return (IsX86(instruction) ? type->isX86_FP80Ty() : type->isFP128Ty()) ? name.str() + 'l' : "";
}

void AddLibraryFunctions(llvm::Function& function, References& references) {
  llvm::Module& module = *function.getParent();
  for (const llvm::Instruction& instruction : llvm::instructions(function)) {
    const std::string name = LibraryFunctionFor(instruction);
    if (name.empty()) continue;
    module.getOrInsertFunction(name, PrototypeFor(instruction));
    if (llvm::Function* declared = module.getFunction(name)) references.insert(declared);
  }
}

bool UsesFloatingPointEnvironment(const llvm::Function& function) {
  return llvm::any_of(llvm::instructions(function), UsesEnvironment);
}

}  // namespace hotforge::plugin
