#include "access_ranges.hpp"

#include <llvm/Analysis/MemoryLocation.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/IR/IntrinsicInst.h>

#include "base/libm.hpp"

namespace hotforge::cpu::detail::loops {
namespace {

// A range that is any longer comes from a bound that is not really known, and would overlap all else.
constexpr std::int64_t kMostBytes = std::int64_t{1} << 30;

/// A number or an address, as a part that the nest does not change, plus an offset within bounds. The sum may wrap.
struct Bounded {
  const llvm::SCEV* fixed;
  llvm::ConstantRange offset;
};

/// Bounds the addresses in one loop nest. Only the compiling thread uses it.
class Bounds {
 public:
  Bounds(const llvm::Loop& nest, llvm::ScalarEvolution& evolution) : nest_(nest), evolution_(evolution) {}

  /// Returns nothing for an address whose base varies.
  [[nodiscard]] std::optional<Bounded> Of(const llvm::SCEV* value) const {
    const llvm::SCEV* zero = evolution_.getZero(evolution_.getEffectiveSCEVType(value->getType()));
    if (const auto* sum = llvm::dyn_cast<llvm::SCEVAddExpr>(value)) {
      Bounded total{zero, evolution_.getSignedRange(zero)};
      for (const llvm::SCEV* operand : sum->operands()) {
        const std::optional<Bounded> part = Of(operand);
        if (!part) return std::nullopt;
        total = {evolution_.getAddExpr(total.fixed, part->fixed), total.offset.add(part->offset)};
      }
      return total;
    }
    const auto* recurrence = llvm::dyn_cast<llvm::SCEVAddRecExpr>(value);
    if (recurrence != nullptr && recurrence->isAffine()) {
      std::optional<Bounded> start = Of(recurrence->getStart());
      if (start && nest_.contains(recurrence->getLoop())) {
        return Bounded{start->fixed, start->offset.add(Travel(*recurrence))};
      }
      if (start && evolution_.isLoopInvariant(value, &nest_)) {
        // The steps of a loop around the nest are fixed within it.
        const llvm::SCEV* steps = evolution_.getMinusSCEV(value, recurrence->getStart());
        return Bounded{evolution_.getAddExpr(start->fixed, steps), start->offset};
      }
    }
    if (evolution_.isLoopInvariant(value, &nest_) && !llvm::isa<llvm::SCEVConstant>(value)) {
      return Bounded{value, evolution_.getSignedRange(zero)};
    }
    if (value->getType()->isPointerTy()) return std::nullopt;
    return Bounded{zero, evolution_.getSignedRange(value)};
  }

 private:
  /// Bounds how far a recurrence gets from its start.
  [[nodiscard]] llvm::ConstantRange Travel(const llvm::SCEVAddRecExpr& recurrence) const {
    const llvm::ConstantRange step = evolution_.getSignedRange(recurrence.getStepRecurrence(evolution_));
    const unsigned trips = evolution_.getSmallConstantMaxTripCount(recurrence.getLoop());
    if (trips == 0) return llvm::ConstantRange::getFull(step.getBitWidth());
    return step.multiply({llvm::APInt(step.getBitWidth(), 0), llvm::APInt(step.getBitWidth(), trips)});
  }

  const llvm::Loop& nest_;
  llvm::ScalarEvolution& evolution_;
};

bool IsPlainAccess(const llvm::Instruction& instruction) {
  if (const auto* fill = llvm::dyn_cast<llvm::MemSetInst>(&instruction)) return !fill->isVolatile();
  return llvm::isa<llvm::LoadInst, llvm::StoreInst>(instruction) && !instruction.isVolatile() &&
         !instruction.isAtomic();
}

}  // namespace

std::optional<llvm::SmallVector<AccessRange>> AccessRangesOf(const llvm::Loop& nest, llvm::ScalarEvolution& evolution) {
  const Bounds bounds(nest, evolution);
  llvm::SmallVector<AccessRange> ranges;
  for (llvm::BasicBlock* block : nest.blocks()) {
    for (llvm::Instruction& instruction : *block) {
      if (TouchesNoArray(instruction)) continue;
      if (!IsPlainAccess(instruction)) return std::nullopt;
      const auto* fill = llvm::dyn_cast<llvm::MemSetInst>(&instruction);
      const llvm::MemoryLocation place =
          fill ? llvm::MemoryLocation::getForDest(fill) : llvm::MemoryLocation::get(&instruction);
      if (!place.Size.hasValue() || place.Size.isScalable() || place.Size.getValue() > kMostBytes ||
          place.Ptr->getType()->getPointerAddressSpace() != 0) {
        return std::nullopt;
      }
      const std::optional<Bounded> address = bounds.Of(evolution.getSCEV(const_cast<llvm::Value*>(place.Ptr)));
      if (!address || address->offset.getSignedMin().slt(-kMostBytes) ||
          address->offset.getSignedMax().sgt(kMostBytes)) {
        return std::nullopt;
      }
      const std::int64_t begin = address->offset.getSignedMin().getSExtValue();
      const std::int64_t end =
          address->offset.getSignedMax().getSExtValue() + static_cast<std::int64_t>(place.Size.getValue());
      auto* range = llvm::find_if(ranges, [&](const AccessRange& listed) { return listed.origin == address->fixed; });
      if (range == ranges.end()) range = &ranges.emplace_back(AccessRange{address->fixed, begin, end, false, {}});
      range->begin = std::min(range->begin, begin);
      range->end = std::max(range->end, end);
      range->is_written |= instruction.mayWriteToMemory();
      range->accesses.push_back(&instruction);
    }
  }
  return ranges;
}

}  // namespace hotforge::cpu::detail::loops
