#include "barriers.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>

namespace hotforge::cpu::detail {
namespace {

constexpr llvm::StringRef kTentative = "hotforge.tentative";

bool IsTentativeBarrier(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  return call != nullptr && call->getAttributes().hasFnAttr(kTentative);
}

bool CallsUnknownCode(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  return call != nullptr && !llvm::isa<llvm::IntrinsicInst>(call) && !call->isInlineAsm() &&
         !call->doesNotAccessMemory();
}

bool AccessesSharedVolatile(const llvm::Instruction& instruction) {
  const llvm::Value* address = llvm::getLoadStorePointerOperand(&instruction);
  return address != nullptr && instruction.isVolatile() &&
         !llvm::isa<llvm::AllocaInst>(llvm::getUnderlyingObject(address));
}

bool OrdersMemory(const llvm::Function& function) {
  const auto is_idle = [](const llvm::Instruction& instruction) {
    const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    return llvm::isa<llvm::ReturnInst>(instruction) || (call != nullptr && call->isInlineAsm());
  };
  return llvm::any_of(llvm::instructions(function), AccessesSharedVolatile) ||
         (function.arg_empty() && function.getReturnType()->isVoidTy() &&
          llvm::all_of(llvm::instructions(function), is_idle));
}

/// Decides whether one loop may be waiting. It is a local variable.
class WaitTest {
 public:
  WaitTest(const llvm::Loop& loop, const llvm::DominatorTree& dominators) : loop_(loop) {
    const llvm::BasicBlock* latch = loop.getLoopLatch();
    for (const llvm::BasicBlock* block : loop.blocks()) {
      for (const llvm::Instruction& instruction : *block) {
        const auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction);
        if (store == nullptr || !store->isSimple()) continue;
        written_.insert(store->getPointerOperand());
        // Without optimization, each local variable is in memory.
        always_stores_ |= !llvm::isa<llvm::AllocaInst>(store->getPointerOperand()) && latch != nullptr &&
                          dominators.dominates(block, latch);
      }
      if (loop.isLoopExiting(block) && llvm::isa<llvm::BranchInst, llvm::SwitchInst>(block->getTerminator())) {
        exits_.push_back(block->getTerminator()->getOperand(0));
      }
    }
  }

  bool MayWait() {
    if (llvm::any_of(exits_, [this](const llvm::Value* exit) { return Polls(exit); })) return true;
    if (llvm::all_of(exits_, [this](const llvm::Value* exit) { return ChangeOf(exit) == Change::kNever; })) return true;
    if (always_stores_ || llvm::any_of(exits_, [this](const llvm::Value* exit) { return TestsCounter(exit); })) {
      return false;
    }
    return llvm::any_of(loop_.blocks(), [this](const llvm::BasicBlock* block) {
      return llvm::any_of(*block, [this](const llvm::Instruction& value) { return Polls(&value); });
    });
  }

 private:
  /// Says what can change a value from one iteration to the next. A computed value has the last of its operands'.
  enum class Change : std::uint8_t { kNever, kByOthers, kByTheLoop };

  static constexpr int kMostDepth = 32;

  Change ChangeOf(const llvm::Value* value, int depth = 0) {
    const auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
    if (instruction == nullptr || !loop_.contains(instruction)) return Change::kNever;
    if (CallsUnknownCode(*instruction)) return Change::kByOthers;
    // A value that depends on itself finds this first entry.
    const auto [known, is_new] = changes_.try_emplace(value, Change::kByTheLoop);
    if (!is_new || depth == kMostDepth) return known->second;
    Change change = Change::kNever;
    if (instruction->mayReadOrWriteMemory()) {
      const auto* load = llvm::dyn_cast<llvm::LoadInst>(instruction);
      if (load == nullptr || !load->isSimple() || written_.contains(load->getPointerOperand())) {
        return Change::kByTheLoop;
      }
      change = Change::kByOthers;
    }
    for (const llvm::Value* operand : instruction->operand_values()) {
      change = std::max(change, ChangeOf(operand, depth + 1));
    }
    return changes_[value] = change;
  }

  /// LLVM joins the tests of a loop into one, so each of the joined ones counts.
  bool Polls(const llvm::Value* condition, int depth = 0) {
    namespace match = llvm::PatternMatch;
    if (ChangeOf(condition) == Change::kByOthers) return true;
    constexpr int kMostJoins = 6;
    return depth < kMostJoins && match::match(condition, match::m_LogicalOp()) &&
           llvm::any_of(
               llvm::cast<llvm::User>(condition)->operand_values(),
               [&](const llvm::Value* part) { return Polls(part, depth + 1); });
  }

  [[nodiscard]] bool TestsCounter(const llvm::Value* condition) const {
    const auto* test = llvm::dyn_cast<llvm::ICmpInst>(condition);
    return test != nullptr && llvm::any_of(loop_.getHeader()->phis(), [&](const llvm::PHINode& counter) {
             return llvm::any_of(counter.incoming_values(), [&](const llvm::Value* next) {
               const auto is_counter = [&](const llvm::Value* value) { return value == &counter || value == next; };
               return IsFixedStep(next, counter) && llvm::any_of(test->operand_values(), is_counter);
             });
           });
  }

  [[nodiscard]] bool IsFixedStep(const llvm::Value* next, const llvm::PHINode& counter) const {
    return llvm::isa<llvm::BinaryOperator, llvm::GetElementPtrInst>(next) && !loop_.isLoopInvariant(next) &&
           llvm::all_of(llvm::cast<llvm::User>(next)->operand_values(),
                        [&](const llvm::Value* part) { return part == &counter || loop_.isLoopInvariant(part); });
  }

  const llvm::Loop& loop_;
  llvm::SmallVector<const llvm::Value*> exits_;  // These are the conditions on which the loop ends.
  llvm::DenseSet<const llvm::Value*> written_;
  llvm::DenseMap<const llvm::Value*, Change> changes_;
  bool always_stores_ = false;
};

}  // namespace

llvm::CallInst& AddBarrierBefore(llvm::Instruction& place, llvm::Value* address) {
  llvm::IRBuilder<> builder(&place);
  if (address == nullptr) address = llvm::ConstantPointerNull::get(builder.getPtrTy());
  auto* type = llvm::FunctionType::get(builder.getVoidTy(), {address->getType()}, false);
  // The operand may be anywhere, so a null one takes no register.
  llvm::CallInst& barrier =
      *builder.CreateCall(llvm::InlineAsm::get(type, "", "X,~{memory}", /*hasSideEffects=*/true), {address});
  barrier.setDoesNotThrow();
  return barrier;
}

bool IsBarrier(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  const auto* assembly = call != nullptr ? llvm::dyn_cast<llvm::InlineAsm>(call->getCalledOperand()) : nullptr;
  return assembly != nullptr && assembly->getAsmString().empty();
}

void AddBarriers(llvm::Function& function) {
  const llvm::DominatorTree dominators(function);
  const llvm::LoopInfo loops(dominators);
  for (const llvm::Loop* loop : loops.getLoopsInPreorder()) {
    const auto has_call = [](const llvm::BasicBlock* block) { return llvm::any_of(*block, CallsUnknownCode); };
    if (llvm::none_of(loop->blocks(), has_call) || !WaitTest(*loop, dominators).MayWait()) continue;
    AddBarrierBefore(*loop->getHeader()->getFirstInsertionPt())
        .addFnAttr(llvm::Attribute::get(function.getContext(), kTentative));
  }
  if (!OrdersMemory(function)) return;
  AddBarrierBefore(*function.front().getFirstNonPHIOrDbgOrAlloca());
  for (llvm::BasicBlock& block : function) {
    if (llvm::isa<llvm::ReturnInst>(block.back()) && block.getTerminatingMustTailCall() == nullptr) {
      AddBarrierBefore(block.back());
    }
  }
}

bool RemoveNeedlessBarriers(llvm::Module& module) {
  bool removed = false;
  for (llvm::Function& function : module) {
    if (llvm::none_of(llvm::instructions(function), IsTentativeBarrier)) continue;
    const llvm::DominatorTree dominators(function);
    const llvm::LoopInfo loops(dominators);
    llvm::DenseMap<const llvm::Loop*, bool> may_wait;
    for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
      if (!IsTentativeBarrier(instruction)) continue;
      const llvm::Loop* loop = loops.getLoopFor(instruction.getParent());
      const auto [known, is_new] = may_wait.try_emplace(loop);
      if (is_new) known->second = loop != nullptr && WaitTest(*loop, dominators).MayWait();
      if (known->second) continue;
      instruction.eraseFromParent();
      removed = true;
    }
  }
  return removed;
}

}  // namespace hotforge::cpu::detail
