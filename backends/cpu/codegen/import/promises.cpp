#include "promises.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/AttributeMask.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Operator.h>

#include "base/allocators.hpp"

namespace hotforge::cpu::detail {
namespace {

using llvm::Attribute;

llvm::AttributeList WithoutPromises(llvm::LLVMContext& context, llvm::AttributeList attributes) {
  llvm::AttributeMask mask;
  for (const Attribute::AttrKind kind : {Attribute::NoUndef, Attribute::NonNull, Attribute::Dereferenceable,
                                         Attribute::DereferenceableOrNull, Attribute::Range, Attribute::NoFPClass}) {
    mask.addAttribute(kind);
  }
  for (unsigned i = 0; i + 2 < attributes.getNumAttrSets(); ++i) {
    attributes = attributes.removeParamAttributes(context, i, mask);
    // The alignment of a struct that is passed on the stack says where it is.
    if (!attributes.hasParamAttr(i, Attribute::ByVal)) {
      attributes = attributes.removeParamAttribute(context, i, Attribute::Alignment);
    }
  }
  // An exception passes through a function that is wrongly declared not to throw, and another unit may catch it.
  if (attributes.getMemoryEffects() == llvm::MemoryEffects::unknown()) {
    attributes = attributes.removeFnAttribute(context, Attribute::NoUnwind);
  }
  // An allocator's own functions reach the header in front of a block, and the block after it is freed.
  mask.addAttribute(Attribute::Alignment).addAttribute(Attribute::NoAlias);
  return attributes.removeRetAttributes(context, mask).removeFnAttribute(context, Attribute::AllocSize);
}

/// Says whether the instruction is the step of a loop counter, or of a pointer that walks an array.
bool StepsCounter(const llvm::Instruction& instruction) {
  if (instruction.getOpcode() != llvm::Instruction::Add && !llvm::isa<llvm::GetElementPtrInst>(instruction)) {
    return false;
  }
  const auto* counter = llvm::dyn_cast<llvm::PHINode>(instruction.getOperand(0));
  const auto* step = llvm::dyn_cast<llvm::ConstantInt>(instruction.operands().end()[-1]);
  return counter != nullptr && step != nullptr && llvm::is_contained(counter->incoming_values(), &instruction) &&
         (counter->getType()->isPointerTy() || step->getValue().abs().isOne());
}

/// Returns the operands that the instruction hands to other code, or compares. What is known of a value in one unit
/// must not decide a comparison in another.
llvm::SmallVector<llvm::Value*, 4> ExposedBy(llvm::Instruction& instruction) {
  if (auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction)) return {store->getValueOperand()};
  const bool is_call = llvm::isa<llvm::CallBase>(instruction) && !llvm::isa<llvm::IntrinsicInst>(instruction);
  const bool compares_numbers =
      llvm::isa<llvm::ICmpInst>(instruction) && !instruction.getOperand(0)->getType()->isPointerTy();
  if (is_call || compares_numbers || llvm::isa<llvm::ReturnInst>(instruction) || instruction.isAtomic()) {
    return llvm::to_vector<4>(instruction.operand_values());
  }
  return {};
}

/// The vectorizer finds the least of an array only if there is no NaN.
bool ChoosesNumber(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
  const llvm::Intrinsic::ID id = call != nullptr ? call->getIntrinsicID() : llvm::Intrinsic::not_intrinsic;
  return llvm::isa<llvm::SelectInst>(instruction) || id == llvm::Intrinsic::minnum || id == llvm::Intrinsic::maxnum;
}

void WithdrawFlags(llvm::Instruction& instruction) {
  // An exact division is a difference of pointers.
  if (ChoosesNumber(instruction) || llvm::isa<llvm::PossiblyExactOperator, llvm::FCmpInst>(instruction)) return;
  instruction.dropPoisonGeneratingFlags();
  instruction.dropPoisonGeneratingMetadata();
  auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
  const llvm::Intrinsic::ID id = call != nullptr ? call->getIntrinsicID() : llvm::Intrinsic::not_intrinsic;
  if (id == llvm::Intrinsic::abs || id == llvm::Intrinsic::ctlz || id == llvm::Intrinsic::cttz) {
    call->setArgOperand(1, llvm::ConstantInt::getFalse(call->getContext()));
  }
}

/// Withdraws the promises of the exposed values, and of all that they are computed from.
void WithdrawFromExposedValues(llvm::Function& function) {
  llvm::SetVector<llvm::Value*> slice;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    for (llvm::Value* value : ExposedBy(instruction)) {
      slice.insert(value);
      // The host rounds a product before another unit can add to it.
      auto* product = llvm::dyn_cast<llvm::Instruction>(value);
      if (product != nullptr && product->getOpcode() == llvm::Instruction::FMul) product->setHasAllowContract(false);
    }
  }
  for (std::size_t i = 0; i < slice.size(); ++i) {
    auto* instruction = llvm::dyn_cast<llvm::Instruction>(slice[i]);
    if (instruction == nullptr || StepsCounter(*instruction)) continue;
    WithdrawFlags(*instruction);
    if (llvm::isa<llvm::GetElementPtrInst>(instruction)) {
      slice.insert(instruction->getOperand(0));
    } else if (!instruction->mayReadOrWriteMemory()) {
      slice.insert(instruction->value_op_begin(), instruction->value_op_end());
    }
  }
}

/// Given a constant that is out of range, LLVM would fold these to poison, and remove the code that uses the result.
/// Neither change costs an instruction, since both processors take a shift's count modulo the width.
void DefineForAnyOperand(llvm::Instruction& instruction) {
  llvm::Type* const type = instruction.getType();
  if (instruction.isShift() && (type->isIntegerTy(32) || type->isIntegerTy(64))) {
    llvm::IRBuilder<> builder(&instruction);
    instruction.setOperand(1, builder.CreateAnd(instruction.getOperand(1), type->getIntegerBitWidth() - 1));
  } else if (llvm::isa<llvm::FPToSIInst, llvm::FPToUIInst>(instruction)) {
    llvm::Value* const frozen = llvm::IRBuilder<>(instruction.getNextNode()).CreateFreeze(&instruction);
    instruction.replaceUsesWithIf(frozen, [frozen](const llvm::Use& use) { return use.getUser() != frozen; });
  }
}

}  // namespace

void WithdrawPromises(llvm::Function& function) {
  llvm::LLVMContext& context = function.getContext();
  if (!IsLibraryAllocator(function)) function.setAttributes(WithoutPromises(context, function.getAttributes()));
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    instruction.setMetadata(llvm::LLVMContext::MD_noundef, nullptr);
    DefineForAnyOperand(instruction);
    auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    if (call != nullptr && !llvm::isa<llvm::IntrinsicInst>(call) && !call->isInlineAsm() &&
        !IsLibraryAllocator(*call->getCalledOperand())) {
      call->setAttributes(WithoutPromises(context, call->getAttributes()));
    }
  }
  WithdrawFromExposedValues(function);
}

void KeepCommonPromises(llvm::Function& declared, const llvm::Function& other) {
  const llvm::AttributeList own = declared.getAttributes();
  for (const unsigned index : own.indexes()) {
    for (const Attribute attribute : own.getAttributes(index)) {
      // Each module has types of its own, so those attributes never match.
      if (attribute.isStringAttribute() || attribute.isTypeAttribute()) continue;
      const Attribute::AttrKind kind = attribute.getKindAsEnum();
      if (other.getAttributeAtIndex(index, kind) != attribute) declared.removeAttributeAtIndex(index, kind);
    }
  }
}

}  // namespace hotforge::cpu::detail
