#include "invariants.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <set>

#include "base/expander.hpp"
#include "invariant_plan.hpp"
#include "versions.hpp"

namespace hotforge::cpu::detail::loops {
namespace {

constexpr std::size_t kMostInALoop = 2000;  // It is in instructions.
constexpr std::size_t kMostWriters = 100;
constexpr std::size_t kMostChecks = 256;

/// Carries out the plan for one loop. Lives only within `HoistInvariants::run`.
class Hoister {
 public:
  Hoister(llvm::Loop& loop, llvm::LoopInfo& loops, llvm::DominatorTree& dominators, llvm::ScalarEvolution& evolution,
          llvm::AAResults& aliases)
      : loop_(loop),
        loops_(loops),
        dominators_(dominators),
        evolution_(evolution),
        plan_(loop, loops, dominators, evolution, aliases),
        expander_(ExpanderFor(evolution, *loop.getHeader()->getModule())) {}

  /// Returns whether the loop has changed.
  bool Run() {
    if (!FindChecks()) return false;
    choice_ = &AddFallback(loop_, dominators_, loops_);
    evolution_.forgetAllLoops();
    for (llvm::Instruction* instruction : plan_.in_order) {
      // A load is checked first, since after an earlier store the loop might not use what is there now.
      if (const auto listed = range_of_.find(instruction); listed != range_of_.end()) Check(listed->second);
      if (!plan_.hoisted.contains(instruction)) continue;
      if (auto* guard = llvm::dyn_cast<llvm::BranchInst>(instruction)) {
        const bool stays = loop_.contains(guard->getSuccessor(0));
        Require(stays ? guard->getCondition() : llvm::IRBuilder<>(choice_).CreateNot(guard->getCondition()));
        guard->setCondition(llvm::ConstantInt::getBool(guard->getContext(), stays));
      } else {
        instruction->moveBefore(*choice_->getParent(), choice_->getIterator());
        evolution_.forgetBlockAndLoopDispositions();
      }
    }
    for (const auto& [load, first] : plan_.first_loads) {
      llvm::Value* const value = llvm::cast<llvm::SCEVUnknown>(first)->getValue();
      if (value != load) const_cast<llvm::Value*>(load)->replaceAllUsesWith(value);
    }
    dominators_.recalculate(*loop_.getHeader()->getParent());
    evolution_.forgetAllLoops();
    MarkApart(loop_, groups_, llvm::to_vector(checks_));
    return true;
  }

 private:
  /// Accesses that move together, a constant distance apart. They are all hoisted, or none is.
  struct Range {
    const llvm::SCEV* start;
    std::int64_t step;
    bool is_hoisted;
    std::int64_t begin = 0;
    std::int64_t end = 0;
    llvm::Value* low = nullptr;  // These two bound the bytes of all iterations, once they have been computed.
    llvm::Value* high = nullptr;
  };

  /// Returns whether they are worth their time.
  bool FindChecks() {
    std::size_t scratch_stores = 0;
    for (llvm::Instruction* store : plan_.in_order) {
      const std::optional<InvariantPlan::Stride> stride =
          llvm::isa<llvm::StoreInst>(store) ? plan_.StrideOf(*store) : std::nullopt;
      if (!stride) continue;
      bool is_checked = false;
      for (llvm::Instruction* other : plan_.in_order) {
        // The vectorizer has better checks for two arrays, which also let it work in place.
        if ((stride->step != 0 && !plan_.hoisted.contains(other)) || other == store || !plan_.NeedCheck(*store, *other))
          continue;
        checks_.insert({RangeOf(*store), RangeOf(*other)});
        is_checked = true;
      }
      scratch_stores += is_checked && stride->step == 0 ? 1U : 0U;
    }
    const bool can_count =
        plan_.iterations_after_first == nullptr ||
        expander_.isSafeToExpandAt(plan_.iterations_after_first, loop_.getLoopPreheader()->getTerminator());
    return can_count && checks_.size() <= kMostChecks &&
           (scratch_stores > 2 || llvm::any_of(plan_.hoisted, llvm::IsaPred<llvm::BranchInst>));
  }

  std::size_t RangeOf(llvm::Instruction& access) {
    if (const auto listed = range_of_.find(&access); listed != range_of_.end()) return listed->second;
    const InvariantPlan::Stride stride = plan_.StrideOf(access).value();  // NOLINT(bugprone-unchecked-optional-access)
    const bool is_hoisted = plan_.hoisted.contains(&access);
    std::int64_t offset = 0;
    const auto* const found = llvm::find_if(ranges_, [&](const Range& range) {
      const auto* const distance =
          llvm::dyn_cast<llvm::SCEVConstant>(evolution_.getMinusSCEV(stride.start, range.start));
      if (distance == nullptr || !distance->getAPInt().isSignedIntN(32) || range.step != stride.step ||
          range.is_hoisted != is_hoisted)
        return false;
      return offset = distance->getAPInt().getSExtValue(), true;
    });
    const auto number = static_cast<std::size_t>(found - ranges_.begin());
    if (number == ranges_.size()) ranges_.push_back({stride.start, stride.step, is_hoisted}), groups_.emplace_back();
    ranges_[number].begin = std::min(ranges_[number].begin, offset);
    ranges_[number].end = std::max(ranges_[number].end, offset + stride.bytes);
    if (!is_hoisted) groups_[number].push_back(&access);
    return range_of_[&access] = number;
  }

  /// Computes a range's bounds, and checks it against those that have theirs.
  void Check(std::size_t number) {
    Range& range = ranges_[number];
    if (range.low != nullptr) return;
    llvm::IRBuilder<> builder(choice_);
    const auto word = [&](const llvm::SCEV* value) {
      llvm::Value* const expanded = expander_.expandCodeFor(value, value->getType(), choice_);
      // An address that the loop never comes to use may be poison.
      return builder.CreateFreeze(value->getType()->isPointerTy()
                                      ? builder.CreatePtrToInt(expanded, builder.getInt64Ty())
                                      : builder.CreateZExt(expanded, builder.getInt64Ty()));
    };
    const auto constant = [&](std::int64_t value) { return builder.getInt64(static_cast<std::uint64_t>(value)); };
    llvm::Value* const start = word(range.start);
    range.low = builder.CreateAdd(start, constant(range.begin));
    range.high = builder.CreateAdd(start, constant(range.end));
    llvm::Value* apart = builder.getTrue();
    if (range.step != 0) {
      llvm::Value* const count = word(plan_.iterations_after_first);
      llvm::Value*& moved = range.step > 0 ? range.high : range.low;
      moved = builder.CreateAdd(moved, builder.CreateMul(count, constant(range.step)));
      apart = builder.CreateAnd(builder.CreateICmpULT(count, constant(std::int64_t{1} << 40)),
                                builder.CreateICmpULT(range.low, range.high));
    }
    for (const auto& [first, second] : checks_) {
      const Range& other = ranges_[first == number ? second : first];
      if ((first != number && second != number) || other.low == nullptr) continue;
      apart = builder.CreateAnd(
          builder.CreateOr(builder.CreateICmpULE(range.high, other.low), builder.CreateICmpULE(other.high, range.low)),
          apart);
    }
    Require(apart);
  }

  /// Runs the fallback unless the condition holds, and goes on in a new block.
  void Require(llvm::Value* condition) {
    llvm::BasicBlock* const before = choice_->getParent();
    llvm::BasicBlock* const after = llvm::SplitBlock(before, choice_, &dominators_, &loops_);
    llvm::ReplaceInstWithInst(before->getTerminator(),
                              llvm::BranchInst::Create(after, choice_->getSuccessor(1), condition));
    dominators_.insertEdge(before, choice_->getSuccessor(1));
  }

  llvm::Loop& loop_;
  llvm::LoopInfo& loops_;
  llvm::DominatorTree& dominators_;
  llvm::ScalarEvolution& evolution_;
  const InvariantPlan plan_;
  llvm::SCEVExpander expander_;
  llvm::SmallVector<Range> ranges_;
  llvm::SmallVector<Accesses> groups_;  // Each range has those of its accesses that stay in the loop.
  llvm::DenseMap<const llvm::Instruction*, std::size_t> range_of_;
  std::set<std::pair<std::size_t, std::size_t>> checks_;
  llvm::BranchInst* choice_ = nullptr;  // New code goes in front of this branch between the versions.
};

bool IsCandidate(const llvm::Loop& loop, const llvm::DominatorTree& dominators) {
  std::size_t writers = 0;
  for (const llvm::BasicBlock* block : loop.blocks()) {
    writers += static_cast<std::size_t>(llvm::count_if(*block, std::mem_fn(&llvm::Instruction::mayWriteToMemory)));
  }
  return loop.isInnermost() && writers <= kMostWriters && SizeOf(loop) <= kMostInALoop && !IsFallback(loop) &&
         loop.isLoopSimplifyForm() && loop.isSafeToClone() && loop.isLCSSAForm(dominators) &&
         loop.isLoopExiting(loop.getLoopLatch());
}

}  // namespace

llvm::PreservedAnalyses HoistInvariants::run(llvm::Function& function, llvm::FunctionAnalysisManager& analyses) {
  auto& loops = analyses.getResult<llvm::LoopAnalysis>(function);
  auto& dominators = analyses.getResult<llvm::DominatorTreeAnalysis>(function);
  bool changed = false;
  for (llvm::Loop* loop : loops.getLoopsInPreorder()) {
    if (!IsCandidate(*loop, dominators)) continue;
    changed |= Hoister(*loop, loops, dominators, analyses.getResult<llvm::ScalarEvolutionAnalysis>(function),
                       analyses.getResult<llvm::AAManager>(function))
                   .Run();
  }
  return changed ? llvm::PreservedAnalyses::none() : llvm::PreservedAnalyses::all();
}

}  // namespace hotforge::cpu::detail::loops
