#include "slices.hpp"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

namespace hotforge::cpu::detail::specializer {
namespace {

bool IsComputation(const llvm::Value* value) {
  const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(value);
  return llvm::isa<llvm::GetElementPtrInst, llvm::CastInst, llvm::BinaryOperator, llvm::ICmpInst, llvm::PHINode,
                   llvm::SelectInst, llvm::FreezeInst, llvm::ExtractValueInst>(value) ||
         (call != nullptr && call->doesNotAccessMemory());
}

}  // namespace

void ExtendToBackwardSlice(Values& values, bool through_comparisons) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!IsComputation(values[i]) || (!through_comparisons && llvm::isa<llvm::ICmpInst>(values[i]))) continue;
    for (llvm::Value* operand : llvm::cast<llvm::User>(values[i])->operand_values()) {
      if (IsVariable(operand) && operand->getType()->isIntOrPtrTy()) values.insert(operand);
    }
  }
}

Values AddressesIn(llvm::Function& function) {
  Values addresses;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (!llvm::isa<llvm::LoadInst, llvm::CallBase>(instruction) || llvm::isa<llvm::IntrinsicInst>(instruction))
      continue;
    for (llvm::Value* operand : instruction.operand_values()) {
      if (IsVariable(operand) && operand->getType()->isPointerTy()) addresses.insert(operand);
    }
  }
  return addresses;
}

}  // namespace hotforge::cpu::detail::specializer
