#include "overlap.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include <utility>

#include "access_ranges.hpp"
#include "base/expander.hpp"
#include "versions.hpp"

namespace hotforge::cpu::detail::loops {
namespace {

// The sizes are in instructions.
constexpr std::size_t kMostInANest = 1000;
constexpr std::size_t kMostInAFunction = 3000;
constexpr std::size_t kMostPairs = 24;
// A check is worth its time if it stands for this many accesses.
constexpr std::uint64_t kAccessesPerCheck = 8;
constexpr std::size_t kFewAccesses = 16;
constexpr unsigned kFewTrips = 64;

/// The ranges of one nest, and the pairs of them that are to be checked.
struct Plan {
  llvm::SmallVector<AccessRange> ranges;
  llvm::SmallVector<std::pair<std::size_t, std::size_t>> pairs;
};

/// Adds the checks to one function. Only the compiling thread uses it.
class Versioner {
 public:
  Versioner(llvm::Function& function, llvm::FunctionAnalysisManager& analyses)
      : loops_(analyses.getResult<llvm::LoopAnalysis>(function)),
        dominators_(analyses.getResult<llvm::DominatorTreeAnalysis>(function)),
        evolution_(analyses.getResult<llvm::ScalarEvolutionAnalysis>(function)),
        aliases_(analyses.getResult<llvm::AAManager>(function)) {}

  bool Run() {
    llvm::SmallVector<llvm::Loop*> nests(loops_.begin(), loops_.end());
    while (!nests.empty()) {
      llvm::Loop& nest = *nests.pop_back_val();
      const std::optional<Plan> plan = PlanFor(nest);
      if (!plan) nests.append(nest.begin(), nest.end());
      if (plan && IsWorthIt(nest, *plan)) Version(nest, *plan);
    }
    return copied_ > 0;
  }

 private:
  [[nodiscard]] std::optional<Plan> PlanFor(const llvm::Loop& nest) const {
    if (SizeOf(nest) > std::min(kMostInANest, kMostInAFunction - copied_) || !nest.isLoopSimplifyForm() ||
        !nest.isSafeToClone() || nest.getUniqueExitBlock() == nullptr || !nest.isLCSSAForm(dominators_)) {
      return std::nullopt;
    }
    std::optional<llvm::SmallVector<AccessRange>> ranges = AccessRangesOf(nest, evolution_);
    if (!ranges) return std::nullopt;
    Plan plan{std::move(*ranges), {}};
    const llvm::SCEVExpander expander = ExpanderFor(evolution_, *nest.getHeader()->getModule());
    for (const auto& [i, range] : llvm::enumerate(plan.ranges)) {
      if (!expander.isSafeToExpandAt(range.origin, nest.getLoopPreheader()->getTerminator())) return std::nullopt;
      for (std::size_t j = 0; j < i; ++j) {
        if (NeedsCheck(range, plan.ranges[j])) plan.pairs.emplace_back(i, j);
      }
      if (plan.pairs.size() > kMostPairs) return std::nullopt;
    }
    return plan;
  }

  /// Two ranges in one array, such as rows of a matrix, are likely to meet, and LLVM can tell much about them anyway.
  [[nodiscard]] bool NeedsCheck(const AccessRange& one, const AccessRange& other) const {
    if (!one.is_written && !other.is_written) return false;
    if (evolution_.getPointerBase(one.origin) == evolution_.getPointerBase(other.origin)) return false;
    return !aliases_.isNoAlias(AllOf(one), AllOf(other));
  }

  /// Returns the whole of the object that a range is in, with the types that its accesses have in common.
  [[nodiscard]] llvm::MemoryLocation AllOf(const AccessRange& range) const {
    llvm::AAMDNodes tags = range.accesses.front()->getAAMetadata();
    for (const llvm::Instruction* access : range.accesses) tags = tags.merge(access->getAAMetadata());
    const auto* base = llvm::dyn_cast<llvm::SCEVUnknown>(evolution_.getPointerBase(range.origin));
    const llvm::Instruction* first = range.accesses.front();
    const llvm::Value* address =
        llvm::isa<llvm::CallBase>(first) ? first->getOperand(0) : llvm::getLoadStorePointerOperand(first);
    return llvm::MemoryLocation::getBeforeOrAfter(base != nullptr ? base->getValue() : address, tags);
  }

  /// LLVM's vectorizer makes checks of its own for a single loop, which also let it work in place. They serve as well,
  /// unless the loop is short enough to be unrolled first, or has many accesses.
  [[nodiscard]] bool IsWorthIt(const llvm::Loop& nest, const Plan& plan) const {
    std::size_t accesses = 0;
    std::uint64_t runs = 0;
    for (const AccessRange& range : plan.ranges) {
      accesses += range.accesses.size();
      for (const llvm::Instruction* access : range.accesses) runs = llvm::SaturatingAdd(runs, RunsOf(*access, nest));
    }
    const bool is_left_to_vectorizer =
        nest.isInnermost() && accesses <= kFewAccesses && evolution_.getSmallConstantMaxTripCount(&nest) > kFewTrips;
    return !is_left_to_vectorizer && !plan.pairs.empty() && runs >= kAccessesPerCheck * plan.pairs.size();
  }

  /// Returns the most times that an instruction can run in one run of the nest.
  [[nodiscard]] std::uint64_t RunsOf(const llvm::Instruction& instruction, const llvm::Loop& nest) const {
    std::uint64_t runs = 1;
    for (const llvm::Loop* loop = loops_.getLoopFor(instruction.getParent()); nest.contains(loop);
         loop = loop->getParentLoop()) {
      const unsigned trips = evolution_.getSmallConstantMaxTripCount(loop);
      runs = llvm::SaturatingMultiply<std::uint64_t>(runs, trips != 0 ? trips : UINT32_MAX);
    }
    return runs;
  }

  /// Returns a value that is true if none of the pairs meet. The arithmetic wraps as addresses do.
  llvm::Value* AreApart(const Plan& plan, llvm::Instruction* before) const {
    llvm::SCEVExpander expander = ExpanderFor(evolution_, *before->getModule());
    llvm::IRBuilder<> builder(before);
    const auto address = [&](const AccessRange& range) {
      llvm::Value* origin = expander.expandCodeFor(range.origin, range.origin->getType(), before);
      // An address that the nest never comes to use may be poison.
      return builder.CreateFreeze(builder.CreatePtrToInt(origin, builder.getInt64Ty()));
    };
    const auto number = [&](std::int64_t value) { return builder.getInt64(static_cast<std::uint64_t>(value)); };
    const auto origins = llvm::map_to_vector(plan.ranges, address);
    llvm::Value* apart = builder.getTrue();
    for (const auto& [i, j] : plan.pairs) {
      const AccessRange& one = plan.ranges[i];
      const AccessRange& other = plan.ranges[j];
      // They meet if the first one's last byte is less than both of their lengths past the other's first byte.
      llvm::Value* past =
          builder.CreateAdd(builder.CreateSub(origins[i], origins[j]), number(one.end - 1 - other.begin));
      apart = builder.CreateAnd(builder.CreateICmpUGE(past, number(one.end - one.begin + other.end - other.begin - 1)),
                                apart);
    }
    return apart;
  }

  void Version(llvm::Loop& nest, const Plan& plan) {
    copied_ += SizeOf(nest);
    llvm::Value* apart = AreApart(plan, nest.getLoopPreheader()->getTerminator());
    AddFallback(nest, dominators_, loops_).setCondition(apart);
    evolution_.forgetAllLoops();
    MarkApart(nest, llvm::map_to_vector(plan.ranges, [](const AccessRange& range) { return range.accesses; }),
              plan.pairs);
  }

  llvm::LoopInfo& loops_;
  llvm::DominatorTree& dominators_;
  llvm::ScalarEvolution& evolution_;
  llvm::AAResults& aliases_;
  std::size_t copied_ = 0;
};

}  // namespace

llvm::PreservedAnalyses CheckOverlap::run(llvm::Function& function, llvm::FunctionAnalysisManager& analyses) {
  return Versioner(function, analyses).Run() ? llvm::PreservedAnalyses::none() : llvm::PreservedAnalyses::all();
}

}  // namespace hotforge::cpu::detail::loops
