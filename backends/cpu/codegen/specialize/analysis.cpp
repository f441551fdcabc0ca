#include "analysis.hpp"

#include <llvm/IR/IntrinsicInst.h>

#include <map>
#include <optional>

#include "context.hpp"
#include "memory_uses.hpp"
#include "node_addresses.hpp"

namespace hotforge::cpu::detail::specializer {
namespace {

/// Estimates machine instructions: several for a call or a division, and mostly none for an offset or a cast.
std::size_t CostOf(const llvm::Instruction& instruction) {
  if (instruction.isLifetimeStartOrEnd() ||
      llvm::isa<llvm::GetElementPtrInst, llvm::CastInst, llvm::FreezeInst>(instruction))
    return 0;
  return instruction.isIntDivRem() ||
                 (llvm::isa<llvm::CallBase>(instruction) && !llvm::isa<llvm::IntrinsicInst>(instruction))
             ? 4
             : 1;
}

/// One worklist iteration toward a version's fixed point, under one context. Lives only within `Analyze`.
class Attempt {
 public:
  Attempt(Version& version, Planner& planner, Context& context)
      : version_(version),
        original_(*version.original),
        planner_(planner),
        context_(context),
        values_(original_.size()) {}

  /// Returns false if the context has changed, in which case the analysis must restart.
  bool Run() {
    version_.copies.clear();
    llvm::copy(version_.arguments, values_.begin());
    worklist_.push_back(&version_.copies.emplace_back(BlockCopy{&original_.function().getEntryBlock(), {}}));
    for (; !worklist_.empty(); worklist_.pop_front()) {
      Evaluate(*worklist_.front());
      if (context_.TakeGrowth()) return false;
      const Budget& budget = planner_.budget();
      const bool too_many = most_copies_ > budget.copies_of_block;
      const bool too_much = too_many || cost_ > budget.function + original_.size() || budget.steps == 0;
      if (too_much && (context_.DropOne(version_.copies, budget.function / 8) || (too_many && context_.DropAll()))) {
        return version_.met_budget = true, false;
      }
    }
    Summarize();
    return true;
  }

 private:
  [[nodiscard]] Known Look(llvm::Value* value) const { return original_.Look(value, values_); }

  void Evaluate(BlockCopy& copy) {
    copy.is_queued = false;
    copy.results.clear();
    copy.calls.clear();
    cost_ -= std::exchange(copy.cost, 0);
    for (const auto& [number, input] : llvm::zip(original_.InputsOf(*copy.block), copy.inputs)) values_[number] = input;
    llvm::SmallVector<Known> operands;
    for (llvm::Instruction& instruction : copy.instructions()) {
      operands.clear();
      for (llvm::Value* operand : instruction.operand_values()) operands.push_back(Look(operand));
      context_.Observe(instruction, operands);
      const Known result = ResultOf(instruction, operands, copy);
      const std::uint32_t number = original_.NumberOf(&instruction);
      values_[number] = copy.results.emplace_back(result);
      context_.NoteResult(number, result);
      if (!result.is_rematerializable() && (!instruction.isTerminator() || llvm::isa<llvm::InvokeInst>(instruction)))
        copy.cost += CostOf(instruction);
    }
    std::size_t& steps = planner_.budget().steps;
    steps -= std::min(steps, copy.results.size() + copy.inputs.size());
    FollowEdges(copy);
    cost_ += copy.cost;
  }

  Known ResultOf(llvm::Instruction& instruction, llvm::ArrayRef<Known> operands, BlockCopy& copy) {
    if (const auto* local = llvm::dyn_cast<llvm::AllocaInst>(&instruction)) {
      return local->isStaticAlloca() ? Known{Kind::kLocal, original_.NumberOf(local)} : Known();
    }
    auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    Version* const callee = call != nullptr ? PlanCall(*call, operands, copy) : nullptr;
    if (call != nullptr && call->isMustTailCall()) return {};  // The `ret` must use the call's own result.
    if (callee == nullptr) return planner_.evaluator().Evaluate(instruction, operands);
    return callee->is_complete ? callee->result : Known();
  }

  Version* PlanCall(llvm::CallBase& call, llvm::ArrayRef<Known> operands, BlockCopy& copy) {
    auto* function =
        llvm::dyn_cast_or_null<llvm::Function>(operands[call.getCalledOperandUse().getOperandNo()].constant);
    if (function == nullptr || function->isIntrinsic() || function->doesNotReturn() || call.hasOperandBundles() ||
        NodeWhoseAddressIs(call))
      return nullptr;
    std::vector<Known> arguments(operands.begin(), operands.begin() + call.getFunctionType()->getNumParams());
    for (unsigned i = 0; i < arguments.size(); ++i) {
      // The callee gets its own copy of a `byval` argument, and the caller's locals have no numbers in the callee.
      const bool is_local = arguments[i].Generalized().kind == Kind::kInLocal;
      if (is_local || call.isPassPointeeByValueArgument(i) || call.paramHasAttr(i, llvm::Attribute::StructRet))
        arguments[i] = {};
    }
    if (llvm::none_of(arguments, [](const Known& argument) { return argument.is_constant_data(); })) return nullptr;
    Original* const original = planner_.OriginalOf(*function);
    if (original == nullptr || original->function().getFunctionType() != call.getFunctionType() ||
        original->function().getCallingConv() != call.getCallingConv()) {
      return copy.calls.emplace_back(BlockCopy::Call{&call, nullptr, false}).callee;
    }
    Version* const version = planner_.VersionOf(*original, arguments);
    for (unsigned i = 0; i < arguments.size(); ++i) {
      if (original->primary.test(i)) context_.ObserveIndex(call.getArgOperandUse(i), operands[i]);
    }
    return copy.calls.emplace_back(BlockCopy::Call{&call, version, true}).callee;
  }

  void FollowEdges(BlockCopy& copy) {
    llvm::Instruction* const last = copy.block->getTerminator();
    std::optional<unsigned> only;
    if (llvm::isa<llvm::BranchInst, llvm::SwitchInst>(last) && last->getNumSuccessors() > 1) {
      const llvm::ConstantInt* condition = Look(last->getOperand(0)).integer();
      const auto* choice = llvm::dyn_cast<llvm::SwitchInst>(last);
      if (condition != nullptr)
        only = choice != nullptr ? choice->findCaseValue(condition)->getSuccessorIndex() : condition->isOne() ? 0 : 1;
      if (condition == nullptr) copy.cost += last->getNumSuccessors();
    }
    copy.successors.resize(last->getNumSuccessors());
    for (unsigned i = 0; i < last->getNumSuccessors(); ++i) {
      copy.successors[i] = only.value_or(i) == i ? &Enter(*last->getSuccessor(i), copy) : nullptr;
    }
  }

  BlockCopy& Enter(llvm::BasicBlock& block, const BlockCopy& from) {
    // A block with one predecessor gets a copy for each copy of the predecessor, so no meet loses precision there.
    Key key{&block, block.getUniquePredecessor() != nullptr ? &from : nullptr, {}};
    std::vector<Known> inputs;
    for (const std::uint32_t number : original_.InputsOf(block)) {
      const auto* phi = llvm::dyn_cast<llvm::PHINode>(original_.value(number));
      Known input = phi != nullptr && phi->getParent() == &block ? Look(phi->getIncomingValueForBlock(from.block))
                                                                 : values_[number];
      if (context_.WasDropped(number)) input = input.Generalized();
      if (std::get<1>(key) == nullptr && context_.Has(number))
        std::get<2>(key).push_back(input.is_exact() ? input : Known());
      inputs.push_back(input);
    }
    BlockCopy*& copy = copies_[std::move(key)];
    bool changed = copy == nullptr;
    if (copy == nullptr) {
      copy = &version_.copies.emplace_back(BlockCopy{&block, std::move(inputs)});
      most_copies_ = std::max(most_copies_, ++copies_of_block_[&block]);
    } else {
      for (const auto& [so_far, now] : llvm::zip(copy->inputs, inputs)) {
        const Known meet = Meet(so_far, now);
        changed |= std::exchange(so_far, meet) != meet;
      }
    }
    if (changed && !std::exchange(copy->is_queued, true)) worklist_.push_back(copy);
    return *copy;
  }

  /// Completes the plan from the reachable copies. A copy made before the fixed point may have become unreachable.
  void Summarize() {
    llvm::DenseSet<const BlockCopy*> seen{&version_.copies.front()};
    version_.reached = {&version_.copies.front()};
    for (std::size_t i = 0; i < version_.reached.size(); ++i) {
      const BlockCopy& copy = *version_.reached[i];
      for (BlockCopy* next : copy.successors) {
        if (next != nullptr && seen.insert(next).second) version_.reached.push_back(next);
      }
      version_.cost += copy.cost;
      for (const BlockCopy::Call& call : copy.calls)
        version_.is_useful |= call.callee != nullptr && (call.callee->is_useful || !call.callee->is_complete);
    }
    std::optional<Known> result;
    ForEachInstruction(version_, [&](const BlockCopy& /*copy*/, llvm::Instruction& instruction, KnownOf known_of) {
      version_.is_useful = version_.is_useful || IsUseful(instruction, known_of);
      if (!llvm::isa<llvm::ReturnInst>(instruction) || instruction.getNumOperands() == 0) return;
      const Known returned = known_of(instruction.getOperand(0));
      result = result ? Meet(*result, returned) : returned;
    });
    if (result && result->Generalized().kind != Kind::kInLocal) version_.result = *result;
    version_.is_complete = true;
  }

  [[nodiscard]] bool IsUseful(llvm::Instruction& instruction, KnownOf known_of) const {
    if (llvm::isa<llvm::LoadInst>(instruction) && known_of(&instruction).is_exact()) {
      // LLVM folds loads from a flat constant by itself, so only a control-relevant load counts.
      const Known address = known_of(instruction.getOperand(0));
      return address.kind == Kind::kNode || address.kind == Kind::kVtable ||
             (address.is_constant_data() && original_.IsControlRelevant(instruction));
    }
    return llvm::any_of(instruction.operands(), [&](const llvm::Use& use) {
      return BytesReadThrough(use, known_of, planner_.evaluator().memory()).has_value();
    });
  }

  using Key = std::tuple<const llvm::BasicBlock*, const BlockCopy*, std::vector<Known>>;

  Version& version_;
  Original& original_;
  Planner& planner_;
  Context& context_;
  std::vector<Known> values_;  // By value number, for the copy being evaluated.
  std::map<Key, BlockCopy*> copies_;
  llvm::DenseMap<const llvm::BasicBlock*, std::size_t> copies_of_block_;
  std::deque<BlockCopy*> worklist_;
  std::size_t cost_ = 0;
  std::size_t most_copies_ = 0;
};

}  // namespace

void Analyze(Version& version, Planner& planner) {
  Context context(*version.original);
  while (!Attempt(version, planner, context).Run()) continue;
}

}  // namespace hotforge::cpu::detail::specializer
