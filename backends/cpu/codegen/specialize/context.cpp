#include "context.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>

#include <set>

namespace hotforge::cpu::detail::specializer {

void Context::Observe(llvm::Instruction& instruction, llvm::ArrayRef<Known> operands) {
  if (auto* comparison = llvm::dyn_cast<llvm::ICmpInst>(&instruction)) return ObserveCondition(*comparison, operands);
  const bool is_call = llvm::isa<llvm::CallBase>(instruction) && !llvm::isa<llvm::IntrinsicInst>(instruction);
  if (!is_call && !llvm::isa<llvm::LoadInst, llvm::StoreInst>(instruction)) return;
  for (const llvm::Use& use : instruction.operands()) {
    const Known& address = operands[use.getOperandNo()];
    const Kind memory = address.Generalized().kind;
    if (memory == Kind::kInConstant) {
      if (!is_call && !(llvm::isa<llvm::LoadInst>(instruction) && original_.IsControlRelevant(instruction))) continue;
      if (WasLost(use, address)) Add(original_.BackwardSliceOf(use), /*is_primary=*/true);
    } else if (memory == Kind::kInLocal && !is_call && !address.is_exact() && original_.primary.any()) {
      // This rule finds the depth of an operand stack. With the depth exact, LLVM keeps the stack in registers.
      if (!handled_.insert(&use).second) continue;
      const std::vector<std::uint32_t> slice = original_.BackwardSliceOf(use);
      if (llvm::any_of(slice, [this](std::uint32_t number) { return IsBesidePrimary(number); }))
        Add(slice, /*is_primary=*/false);
    }
  }
}

void Context::ObserveIndex(const llvm::Use& use, const Known& index) {
  if (WasLost(use, index)) Add(original_.BackwardSliceOf(use), /*is_primary=*/true);
}

/// Says whether an inexact operand may become exact under a larger context. No context helps an operand that has never
/// been exact and whose backward slice has run-time data: a load or call that has never been exact either. A parameter
/// does not count as run-time data, since a caller may know its value.
bool Context::WasLost(const llvm::Use& use, const Known& now) {
  if (now.is_exact()) return once_known_.insert(&use), false;
  if (!handled_.insert(&use).second) return false;
  return once_known_.contains(&use) || llvm::none_of(original_.BackwardSliceOf(use), [this](std::uint32_t number) {
           const llvm::Value* value = original_.value(number);
           return llvm::isa<llvm::LoadInst, llvm::CallBase>(value) && !llvm::isa<llvm::IntrinsicInst>(value) &&
                  evaluated_.test(number) && !ever_exact_.test(number);
         });
}

void Context::NoteResult(std::uint32_t number, const Known& result) {
  evaluated_.set(number);
  if (result.is_exact()) ever_exact_.set(number);
}

/// In `while (left-- > 0) Run(*next++)`, the exit test folds only if the induction variable is in the context too.
void Context::ObserveCondition(llvm::ICmpInst& comparison, llvm::ArrayRef<Known> operands) {
  if (original_.primary.none()) return;
  for (const llvm::Use& use : comparison.operands()) {
    if (operands[use.getOperandNo()].is_exact() || !operands[1 - use.getOperandNo()].is_exact()) continue;
    if (!handled_.insert(&use).second) continue;
    const std::vector<std::uint32_t> slice = original_.BackwardSliceOf(use);
    const auto is_counter = [this](std::uint32_t number) {
      llvm::BinaryOperator* step = nullptr;
      llvm::Value* start = nullptr;
      llvm::Value* stride = nullptr;
      return IsBesidePrimary(number) &&
             llvm::matchSimpleRecurrence(llvm::cast<llvm::PHINode>(original_.value(number)), step, start, stride) &&
             llvm::isa<llvm::Constant>(stride);
    };
    if (llvm::any_of(slice, is_counter)) Add(slice, /*is_primary=*/false);
  }
}

/// Says whether a value is a phi whose block also has a primary phi that is in the context.
bool Context::IsBesidePrimary(std::uint32_t number) const {
  const auto* phi = llvm::dyn_cast<llvm::PHINode>(original_.value(number));
  return phi != nullptr && llvm::any_of(phi->getParent()->phis(), [this](const llvm::PHINode& other) {
           const std::uint32_t beside = original_.NumberOf(&other);
           return original_.primary.test(beside) && Has(beside);
         });
}

void Context::Add(llvm::ArrayRef<std::uint32_t> slice, bool is_primary) {
  for (const std::uint32_t number : slice) {
    has_grown_ |= !values_.test(number) && llvm::isa<llvm::Instruction>(original_.value(number));
    values_.set(number);
    original_.context.set(number);
    if (is_primary) original_.primary.set(number);
  }
  // An operand that was rejected earlier may qualify under the new context.
  if (has_grown_) handled_.clear();
}

bool Context::DropOne(const std::deque<BlockCopy>& copies, std::size_t too_many) {
  // Insertion order puts an outer loop's phi before an inner loop's phi.
  llvm::MapVector<std::uint32_t, std::set<Known>> seen;
  // A phi that is exact on only some paths also doubles the copies. Such phis count only if no other phi has varied.
  for (const bool counts_unknown : {false, true}) {
    for (const BlockCopy& copy : copies) {
      for (const auto& [phi, input] : llvm::zip(copy.block->phis(), copy.inputs)) {
        const std::uint32_t number = original_.NumberOf(&phi);
        if (Has(number) && (input.is_exact() || counts_unknown))
          seen[number].insert(input.is_exact() ? input : Known());
      }
    }
    seen.remove_if([](const auto& values) { return values.second.size() < 2; });
    if (!seen.empty()) break;
  }
  if (seen.empty()) return false;
  const auto rank = [&](const auto& values) {
    const bool is_primary = original_.primary.test(values.first);
    return std::pair(!is_primary, !is_primary || values.second.size() > too_many ? values.second.size() : 0);
  };
  dropped_.set(std::ranges::max_element(seen, {}, rank)->first);
  return true;
}

bool Context::DropAll() {
  const std::size_t before = dropped_.count();
  for (const unsigned number : values_.set_bits()) {
    if (llvm::isa<llvm::Instruction>(original_.value(number))) dropped_.set(number);
  }
  return dropped_.count() > before;
}

}  // namespace hotforge::cpu::detail::specializer
