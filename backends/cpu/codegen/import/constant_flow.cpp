#include "constant_flow.hpp"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "exchange/names.hpp"

namespace hotforge::cpu::detail {
namespace {

// It names an attribute of an argument, and metadata of a store.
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

llvm::SmallVector<llvm::CallBase*> UsualCalls(llvm::Function& function) {
  // Neither walk enters a block that is in its set already, which keeps both out of exception handlers.
  llvm::df_iterator_default_set<llvm::BasicBlock*> reached;
  for (llvm::BasicBlock& block : function) {
    if (block.isEHPad()) reached.insert(&block);
  }
  llvm::df_iterator_default_set<llvm::BasicBlock*> returning;
  for (llvm::BasicBlock& block : function) {
    if (llvm::isa<llvm::ReturnInst>(block.getTerminator())) {
      llvm::for_each(llvm::inverse_depth_first_ext(&block, returning), [](llvm::BasicBlock* /*visited*/) {});
    }
  }
  llvm::SmallVector<llvm::CallBase*> calls;
  for (llvm::BasicBlock* block : llvm::depth_first_ext(&function, reached)) {
    // A function that never returns, such as a server's loop, has no usual path but this one.
    if (!returning.empty() && !returning.contains(block)) continue;
    for (llvm::Instruction& instruction : *block) {
      auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
      if (call != nullptr && !llvm::isa<llvm::IntrinsicInst>(call)) calls.push_back(call);
    }
  }
  return calls;
}

Carriers::Carriers(const llvm::Function& function, const llvm::SmallBitVector& parameters) {
  for (const unsigned position : parameters.set_bits()) {
    if (position < function.arg_size()) values_.insert(function.getArg(position));
  }
  // Blocks are mostly in the order in which they run, so a few sweeps find nearly all.
  constexpr int kSweeps = 3;
  for (int sweep = 0; sweep < kSweeps; ++sweep) {
    for (const llvm::Instruction& instruction : llvm::instructions(function)) Visit(instruction);
  }
}

llvm::SmallBitVector Carriers::Among(const llvm::CallBase& call) const {
  llvm::SmallBitVector carriers(call.arg_size());
  for (const llvm::Use& argument : call.args()) carriers[argument.getOperandNo()] = Carries(argument);
  return carriers;
}

bool Carriers::Carries(const llvm::Value* value) const {
  const llvm::Value* object = llvm::getUnderlyingObject(value);
  return values_.contains(object) ||
         (llvm::isa<llvm::GlobalVariable>(object) && object->getName().starts_with(kConstantPrefix));
}

void Carriers::Visit(const llvm::Instruction& instruction) {
  const auto carries = [this](const llvm::Value* value) { return Carries(value); };
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  if (const auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction)) {
    const llvm::Value* stored = store->getValueOperand();
    if (Carries(stored) || (IsDefinedConstant(stored) && !store->hasMetadata(kLiteral))) {
      AddLocalAt(store->getPointerOperand());
    }
  } else if (const auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(&instruction)) {
    if (Carries(copy->getRawSource())) AddLocalAt(copy->getRawDest());
  } else if (call != nullptr && !llvm::isa<llvm::IntrinsicInst>(call)) {
    VisitCall(*call);
  } else if (llvm::any_of(instruction.operand_values(), carries)) {
    // A choice or an aggregate can pass on any one operand. A computation needs them all.
    const bool passes_on = llvm::isa<llvm::PHINode, llvm::SelectInst, llvm::InsertValueInst>(instruction);
    if (passes_on || llvm::all_of(instruction.operand_values(), [&](const llvm::Value* operand) {
          return carries(operand) || llvm::isa<llvm::Constant>(operand);
        })) {
      values_.insert(&instruction);
    }
  }
}

/// A callee that gets a constant may return it, or put it in a local, as a constructor does.
void Carriers::VisitCall(const llvm::CallBase& call) {
  const bool gets_one = llvm::any_of(call.args(), [&](const llvm::Use& argument) {
    return Carries(argument) || IsNewConstant(call, argument.getOperandNo());
  });
  if (!gets_one) return;
  values_.insert(&call);
  for (const llvm::Value* argument : call.args()) AddLocalAt(argument);
}

void Carriers::AddLocalAt(const llvm::Value* address) {
  const llvm::Value* object = llvm::getUnderlyingObject(address);
  if (llvm::isa<llvm::AllocaInst>(object)) values_.insert(object);
}

}  // namespace hotforge::cpu::detail
