#include "analysis.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>

#include <map>
#include <optional>

#include "call_planning.hpp"
#include "context.hpp"
#include "origin.hpp"
#include "summary.hpp"

namespace hotforge::cpu::detail::specializer {
namespace {

constexpr std::size_t kCostOfAGuard = 6;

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
  enum class End : std::uint8_t { kDone, kNewContext, kTooLarge, kRunsAway };

  Attempt(Version& version, Planner& planner, Context& context, bool spills)
      : version_(version),
        original_(*version.original),
        planner_(planner),
        context_(context),
        spills_(spills),
        values_(original_.size()) {}

  End Run() {
    version_.copies.clear();
    version_.footprint = {};
    llvm::copy(version_.inputs.arguments, values_.begin());
    for (const auto& [position, local] : llvm::enumerate(original_.own_objects())) {
      values_[original_.NumberOf(local)] = Known::OfLocal(kFirstOwnObject + static_cast<std::uint32_t>(position));
    }
    worklist_.push_back(
        &version_.copies.emplace_back(BlockCopy{&original_.function().getEntryBlock(), {}, version_.inputs.locals}));
    while (!worklist_.empty() || !cold_worklist_.empty()) {
      // Cold copies wait, so that every hot copy exists by the time that they look for one.
      std::deque<BlockCopy*>& list = worklist_.empty() ? cold_worklist_ : worklist_;
      Evaluate(*list.front());
      list.pop_front();
      if (context_.TakeGrowth() || context_.is_outdated()) return End::kNewContext;
      if (!spills_ && IsOverBudget())
        return most_copies_ > planner_.budget().copies_of_block ? End::kRunsAway : End::kTooLarge;
    }
    return End::kDone;
  }

 private:
  [[nodiscard]] Known Look(llvm::Value* value) const { return original_.Look(value, values_); }

  [[nodiscard]] bool IsOverBudget() const {
    const Budget& budget = planner_.budget();
    return most_copies_ > budget.copies_of_block ||
           (most_copies_ > 1 && (cost_ > budget.function + original_.size() || budget.steps == 0));
  }

  void Evaluate(BlockCopy& copy) {
    copy.is_queued = false;
    copy.results.clear();
    copy.calls.clear();
    copy.guarded.clear();
    copy.writes.clear();
    cost_ -= std::exchange(copy.cost, 0);
    for (const auto& [number, input] : llvm::zip(original_.InputsOf(*copy.block), copy.inputs)) values_[number] = input;
    Locals locals = copy.locals;
    Effects effects(planner_.evaluator(), locals, version_.footprint, copy.writes);
    llvm::SmallVector<Known> operands;
    for (llvm::Instruction& instruction : copy.instructions()) {
      operands.clear();
      for (llvm::Value* operand : instruction.operand_values()) operands.push_back(Look(operand));
      const auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
      if (load != nullptr && !copy.is_cold && planner_.evaluator().IsCold(*load, operands[0])) return SetCold(copy);
      context_.Observe(instruction, operands, locals);
      const Known result = ResultOf(instruction, operands, copy, effects);
      const std::uint32_t number = original_.NumberOf(&instruction);
      values_[number] = copy.results.emplace_back(result);
      context_.NoteResult(number, result);
      if (!result.is_rematerializable() && (!instruction.isTerminator() || llvm::isa<llvm::InvokeInst>(instruction)))
        copy.cost += CostOf(instruction);
    }
    if (llvm::isa<llvm::ReturnInst>(copy.block->getTerminator())) copy.at_return = std::make_unique<Locals>(locals);
    std::size_t& steps = planner_.budget().steps;
    steps -= std::min(steps, copy.results.size() + copy.inputs.size() + locals.cells().size() / 4);
    FollowEdges(copy, locals);
    cost_ += copy.cost;
  }

  void Queue(BlockCopy& copy) {
    if (!std::exchange(copy.is_queued, true)) (copy.is_cold ? cold_worklist_ : worklist_).push_back(&copy);
  }

  /// Ends the evaluation of a copy that has turned out to be cold.
  void SetCold(BlockCopy& copy) {
    copy.is_cold = true;
    copy.cost = 0;
    copy.is_abandoned = predecessors_.contains(&copy) && !copy.serves_cold_paths;
    if (!copy.is_abandoned) return Queue(copy);
    for (BlockCopy* before : predecessors_[&copy]) Queue(*before);
  }

  Known ResultOf(llvm::Instruction& instruction, llvm::ArrayRef<Known> operands, BlockCopy& copy, Effects& effects) {
    if (llvm::isa<llvm::AllocaInst>(instruction)) return values_[original_.NumberOf(&instruction)];
    if (auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction)) {
      if (const auto result = PlanCall(*call, operands, original_, copy, planner_, context_, effects)) return *result;
    }
    Known result = effects.Apply(instruction, operands, original_.IsFinal(*copy.block));
    if (const std::optional<Known> held = AccessMember(instruction, operands, effects)) result = *held;
    if (result.origin != nullptr && llvm::isa<llvm::ICmpInst>(instruction) &&
        ComparesData(instruction, operands, *result.origin))
      return {};
    const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    if (call != nullptr && call->isMustTailCall()) return result.Generalized();
    if (!result.is_guess) return result;
    // A guard would gain nothing on the way to a throw.
    if (!planner_.adds_guards() || instruction.isTerminator() || original_.IsFinal(*copy.block)) return {};
    const bool has_address = result.kind == Kind::kNode && !planner_.evaluator().suspects().IsAdrift(result.index);
    if (result.kind != Kind::kConstant && !has_address) return result;
    copy.guarded.push_back(&instruction);
    copy.cost += kCostOfAGuard;
    result.is_guess = false;
    return result;
  }

  /// Follows a load or store of an unlisted member of a root, and returns what a load gives if the context has it.
  std::optional<Known> AccessMember(llvm::Instruction& access, llvm::ArrayRef<Known> operands, Effects& effects) {
    const Evaluator& evaluator = planner_.evaluator();
    if (!llvm::isa<llvm::LoadInst, llvm::StoreInst>(access) || access.isVolatile() || access.isAtomic() ||
        !planner_.adds_guards())
      return std::nullopt;
    const Known cell = AsCellAddress(operands.back(), evaluator.memory());
    llvm::Type* const type = llvm::getLoadStoreType(&access);
    if (cell == operands.back() || !type->isIntOrPtrTy() ||
        evaluator.IsListed(operands.back(), evaluator.layout().getTypeStoreSize(type)))
      return std::nullopt;
    context_.ObserveMember(access, operands, cell, effects.locals());
    const bool is_followed = llvm::is_contained(context_.cells(), CellId{cell.index, cell.offset});
    if (llvm::isa<llvm::LoadInst>(access))
      return is_followed ? std::optional(effects.LoadMember(cell, type)) : std::nullopt;
    effects.StoreMember(cell, operands[0], type, is_followed);
    return std::nullopt;
  }

  /// An exploration knows all of an object's numbers. But where two of them are compared, as a variable is with a
  /// limit, the outcome is unlikely to last, unless one is a position in the program.
  bool ComparesData(llvm::Instruction& comparison, llvm::ArrayRef<Known> operands, Origin& origin) const {
    origin.is_structural |= comparison.getOperand(0)->getType()->isPointerTy() || context_.Involves(comparison);
    return !origin.is_structural && llvm::all_of(operands, [](const Known& operand) {
      return operand.origin != nullptr && operand.origin->may_change;
    });
  }

  void FollowEdges(BlockCopy& copy, const Locals& locals) {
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
      llvm::BasicBlock& next = *last->getSuccessor(i);
      copy.successors[i] =
          only.value_or(i) == i ? &Enter(next, copy, next.isEHPad() ? AfterThrow(copy, locals) : locals) : nullptr;
    }
  }

  /// A callee may throw at any point, so nothing is known of the objects that it may change.
  [[nodiscard]] Locals AfterThrow(const BlockCopy& copy, Locals locals) const {
    const BlockCopy::Call* call = copy.CallAt(*copy.block->getTerminator());
    if (call == nullptr || call->callee == nullptr) return locals;
    locals.Clear(Objects{1} << kMembersOfRoots);
    Objects inherited = 0;
    for (const Known& base : call->bases) inherited |= base.locals;
    if ((call->callee->footprint.ChangedObjects() & kInheritedObjects) != 0) locals.Escape(inherited);
    version_.footprint.escaped |= locals.escaped();
    return locals;
  }

  enum class Spill : std::uint8_t { kNothing, kInnermostLoop, kWhatHasVaried };

  /// A spill keeps each input that has had only one value, so that the next iteration of an outer loop finds the copies
  /// that have fitted.
  bool IsSpilled(std::uint32_t number, const llvm::BasicBlock& block, Spill spill) {
    if (spill == Spill::kNothing) return false;
    const llvm::BasicBlock* const home = llvm::cast<llvm::Instruction>(original_.value(number))->getParent();
    if (spill == Spill::kInnermostLoop) {
      if (!loops_) loops_.emplace(llvm::DominatorTree(original_.function()));
      if (const llvm::Loop* loop = loops_->getLoopFor(&block)) return loop->contains(home);
    }
    return home == &block || copies_of_block_.lookup(home) > 1;
  }

  using Key = std::tuple<const llvm::BasicBlock*, const BlockCopy*, std::vector<Known>>;

  /// Returns the key of the copy that has these inputs. It generalizes what the context has dropped, and the
  /// part of the context that `spill` says.
  Key KeyFor(llvm::BasicBlock& block, const BlockCopy& from, std::vector<Known>& inputs, Locals& locals, Spill spill) {
    // A block with one predecessor gets a copy for each copy of the predecessor, so no meet loses precision there.
    if (block.getUniquePredecessor() != nullptr) return {&block, &from, {}};
    std::vector<Known> valuation;
    for (const auto& [number, input] : llvm::zip(original_.InputsOf(block), inputs)) {
      if (context_.WasDropped(number) || (context_.Has(number) && IsSpilled(number, block, spill)))
        input = input.Generalized();
      if (context_.Has(number)) valuation.push_back(input.is_exact() ? input : Known());
    }
    for (const CellId id : context_.cells()) {
      if (spill != Spill::kNothing || context_.WasDropped(id)) locals.Generalize(id);
      const Known value = locals.At(id);
      valuation.push_back(value.is_exact() ? value : Known());
    }
    return {&block, nullptr, std::move(valuation)};
  }

  BlockCopy& Enter(llvm::BasicBlock& block, BlockCopy& from, Locals locals) {
    std::vector<Known> inputs;
    for (const std::uint32_t number : original_.InputsOf(block)) {
      const auto* phi = llvm::dyn_cast<llvm::PHINode>(original_.value(number));
      inputs.push_back(phi != nullptr && phi->getParent() == &block ? Look(phi->getIncomingValueForBlock(from.block))
                                                                    : values_[number]);
    }
    Key key = KeyFor(block, from, inputs, locals, Spill::kNothing);
    const bool is_shared = block.getUniquePredecessor() == nullptr;
    const auto listed = has_profile_ && is_shared ? copies_.find(key) : copies_.end();
    const bool is_cold_path = is_shared && (listed != copies_.end() ? listed->second->is_abandoned : from.is_cold);
    if (is_cold_path) key = KeyFor(block, from, inputs, locals, Spill::kInnermostLoop);
    if (spills_ && IsOverBudget() && !copies_.contains(key))
      key = KeyFor(block, from, inputs, locals, Spill::kWhatHasVaried);
    BlockCopy*& copy = copies_[std::move(key)];
    bool changed = copy == nullptr;
    if (copy == nullptr) {
      copy = &version_.copies.emplace_back(BlockCopy{&block, std::move(inputs), std::move(locals)});
      most_copies_ = std::max(most_copies_, ++copies_of_block_[&block]);
    } else {
      for (const auto& [so_far, now] : llvm::zip(copy->inputs, inputs)) {
        const Known meet = Meet(so_far, now);
        changed |= std::exchange(so_far, meet) != meet;
      }
      changed |= copy->locals.MeetWith(locals);
      version_.footprint.escaped |= copy->locals.escaped();
    }
    if (has_profile_ && is_shared) predecessors_[copy].push_back(&from);
    copy->is_cold |= !is_shared && from.is_cold;
    copy->serves_cold_paths |= is_cold_path;
    changed |= std::exchange(copy->is_abandoned, false);
    if (changed) Queue(*copy);
    return *copy;
  }

  Version& version_;
  Original& original_;
  Planner& planner_;
  Context& context_;
  const bool spills_;
  std::vector<Known> values_;  // By value number, for the copy being evaluated.
  std::map<Key, BlockCopy*> copies_;
  llvm::DenseMap<const llvm::BasicBlock*, std::size_t> copies_of_block_;
  std::deque<BlockCopy*> worklist_;
  // These four serve a profile.
  const bool has_profile_ = planner_.evaluator().has_profile();
  std::deque<BlockCopy*> cold_worklist_;
  llvm::DenseMap<const BlockCopy*, llvm::SmallVector<BlockCopy*, 2>>
      predecessors_;  // It has the copies that edges share.
  std::optional<llvm::LoopInfo> loops_;
  std::size_t cost_ = 0;
  std::size_t most_copies_ = 0;
};

/// Returns false if the analysis must start again with a new revision.
bool AnalyzeLatest(Version& version, Planner& planner) {
  version.original = &version.lineage->latest();
  Context context(*version.lineage, planner.evaluator());
  bool spills = false;
  bool has_run_away = false;
  while (!context.is_outdated()) {
    const Attempt::End end = Attempt(version, planner, context, spills).Run();
    if (end == Attempt::End::kNewContext) continue;
    if (end == Attempt::End::kDone) {
      const bool may_spill = !spills && !has_run_away && planner.budget().steps > 0 && planner.budget().function > 0;
      if (!may_spill || !context.TakeBackIfNothingUnrolled(version.copies)) return true;
      spills = true;
      continue;
    }
    version.met_budget = true;
    has_run_away = end == Attempt::End::kRunsAway;
    spills = !context.DropOne(version.copies, planner.budget().function / 8);
  }
  return false;
}

}  // namespace

void Analyze(Version& version, Planner& planner) {
  while (!AnalyzeLatest(version, planner)) continue;
  Summarize(version, planner.evaluator());
}

}  // namespace hotforge::cpu::detail::specializer
