#include "literals.hpp"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

namespace hotforge::cpu::detail {
namespace {

// The name of both an argument attribute and a kind of store metadata.
constexpr llvm::StringRef kLiteral = "hotforge.literal";

bool IsDefinedConstant(const llvm::Value* value) {
  return llvm::isa<llvm::Constant>(value) && !llvm::isa<llvm::UndefValue>(value);
}

}  // namespace

void MarkLiterals(llvm::Function& function) {
  llvm::LLVMContext& context = function.getContext();
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (llvm::isa<llvm::StoreInst>(instruction) && IsDefinedConstant(instruction.getOperand(0))) {
      instruction.setMetadata(kLiteral, llvm::MDNode::get(context, {}));
    }
    auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    if (call == nullptr || llvm::isa<llvm::IntrinsicInst>(call)) continue;
    for (const llvm::Use& argument : call->args()) {
      if (IsDefinedConstant(argument))
        call->addParamAttr(argument.getOperandNo(), llvm::Attribute::get(context, kLiteral));
    }
  }
}

bool IsNewConstant(const llvm::CallBase& call, unsigned position) {
  return IsDefinedConstant(call.getArgOperand(position)) && !call.getAttributes().hasParamAttr(position, kLiteral);
}

bool StoresNewConstant(const llvm::StoreInst& store) {
  return IsDefinedConstant(store.getValueOperand()) && !store.hasMetadata(kLiteral);
}

}  // namespace hotforge::cpu::detail
