#include "constant_flow.hpp"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "exchange/names.hpp"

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

llvm::SmallVector<llvm::CallBase*> UsualCalls(llvm::Function& function) {
  // A walk skips the blocks that are already in its set, so seeding `reached` keeps the forward walk out of handlers.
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
    // In a function that never returns, such as a server's loop, every block outside the handlers counts.
    if (!returning.empty() && !returning.contains(block)) continue;
    for (llvm::Instruction& instruction : *block) {
      auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
      if (call != nullptr && !llvm::isa<llvm::IntrinsicInst>(call)) calls.push_back(call);
    }
  }
  return calls;
}

Taint::Taint(const llvm::Function& function, const llvm::SmallBitVector& parameters) {
  for (const unsigned position : parameters.set_bits()) {
    if (position < function.arg_size()) values_.insert(function.getArg(position));
  }
  // Blocks are mostly in execution order, so a few sweeps come close to the fixed point.
  constexpr int kSweeps = 3;
  for (int sweep = 0; sweep < kSweeps; ++sweep) {
    for (const llvm::Instruction& instruction : llvm::instructions(function)) Visit(instruction);
  }
}

llvm::SmallBitVector Taint::TaintedArguments(const llvm::CallBase& call) const {
  llvm::SmallBitVector tainted(call.arg_size());
  for (const llvm::Use& argument : call.args()) tainted[argument.getOperandNo()] = IsTainted(argument);
  return tainted;
}

bool Taint::IsTainted(const llvm::Value* value) const {
  const llvm::Value* object = llvm::getUnderlyingObject(value);
  return values_.contains(object) ||
         (llvm::isa<llvm::GlobalVariable>(object) && object->getName().starts_with(kConstantPrefix));
}

void Taint::Visit(const llvm::Instruction& instruction) {
  const auto is_tainted = [this](const llvm::Value* value) { return IsTainted(value); };
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  if (const auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction)) {
    const llvm::Value* stored = store->getValueOperand();
    if (IsTainted(stored) || (IsDefinedConstant(stored) && !store->hasMetadata(kLiteral))) {
      AddLocalAt(store->getPointerOperand());
    }
  } else if (const auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(&instruction)) {
    if (IsTainted(copy->getRawSource())) AddLocalAt(copy->getRawDest());
  } else if (call != nullptr && !llvm::isa<llvm::IntrinsicInst>(call)) {
    VisitCall(*call);
  } else if (llvm::any_of(instruction.operand_values(), is_tainted)) {
    // Any tainted operand taints a phi, a select or an aggregate. A computation needs all tainted or constant.
    const bool passes_on = llvm::isa<llvm::PHINode, llvm::SelectInst, llvm::InsertValueInst>(instruction);
    if (passes_on || llvm::all_of(instruction.operand_values(), [&](const llvm::Value* operand) {
          return is_tainted(operand) || llvm::isa<llvm::Constant>(operand);
        })) {
      values_.insert(&instruction);
    }
  }
}

/// A callee that gets a constant may return the constant, or store the constant in a local, as a constructor does.
void Taint::VisitCall(const llvm::CallBase& call) {
  const bool gets_constant = llvm::any_of(call.args(), [&](const llvm::Use& argument) {
    return IsTainted(argument) || IsNewConstant(call, argument.getOperandNo());
  });
  if (!gets_constant) return;
  values_.insert(&call);
  for (const llvm::Value* argument : call.args()) AddLocalAt(argument);
}

void Taint::AddLocalAt(const llvm::Value* address) {
  const llvm::Value* object = llvm::getUnderlyingObject(address);
  if (llvm::isa<llvm::AllocaInst>(object)) values_.insert(object);
}

}  // namespace hotforge::cpu::detail
