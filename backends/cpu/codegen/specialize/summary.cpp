#include "summary.hpp"

#include <llvm/ADT/DenseSet.h>

#include <optional>

#include "context.hpp"
#include "library_reads.hpp"
#include "restarts.hpp"

namespace hotforge::cpu::detail::specializer {
namespace {

void FindReached(Version& version, const Evaluator& evaluator) {
  llvm::DenseSet<const BlockCopy*> seen{&version.copies.front()};
  version.reached = {&version.copies.front()};
  for (std::size_t i = 0; i < version.reached.size(); ++i) {
    const BlockCopy& copy = *version.reached[i];
    for (BlockCopy* next : copy.successors) {
      if (next != nullptr && seen.insert(next).second) version.reached.push_back(next);
    }
    version.cost += copy.cost;
    version.may_exit |= !copy.guarded.empty();
    for (const BlockCopy::Call& call : copy.calls) {
      if (call.callee == nullptr) continue;
      version.is_useful |= call.callee->is_useful || (!call.callee->is_complete && call.callee != &version);
      version.may_exit |= call.callee->is_complete ? call.callee->may_exit : !evaluator.suspects().empty();
    }
  }
  version.is_useful |= version.may_exit;
}

void FindUnlikely(Version& version) {
  for (BlockCopy* copy : version.reached) copy->is_unlikely = true;
  for (llvm::SmallVector<BlockCopy*> pending{version.reached.front()}; !pending.empty();) {
    BlockCopy* const copy = pending.pop_back_val();
    if (copy != nullptr && !copy->is_cold && !copy->serves_cold_paths && std::exchange(copy->is_unlikely, false))
      llvm::append_range(pending, copy->successors);
  }
  const auto is_likely = [](const BlockCopy* next) { return next != nullptr && !next->is_unlikely; };
  for (BlockCopy* copy : llvm::reverse(version.reached))
    copy->is_unlikely |= !copy->successors.empty() && llvm::none_of(copy->successors, is_likely);
}

/// Says whether the instruction uses something that LLVM would not know in the unspecialized function.
bool Gains(const Version& version, llvm::Instruction& instruction, KnownOf known_of, const Evaluator& evaluator) {
  if (!llvm::isa<llvm::LoadInst>(instruction)) {
    return llvm::any_of(instruction.operands(),
                        [&](const llvm::Use& use) { return BytesReadThrough(use, known_of, evaluator).has_value(); });
  }
  const Known address = known_of(instruction.getOperand(0));
  const Known loaded = known_of(&instruction);
  if (address.kind == Kind::kLocal) {
    return address.index < kFirstOwnObject && loaded.is_exact() &&
           (loaded.is_keyed || loaded.kind == Kind::kNode || loaded.is_function());
  }
  if (loaded.is_exact()) return address.kind == Kind::kNode || address.kind == Kind::kVtable;
  // Such a load may yet come to read a table.
  return version.lineage->is_fresh() && address.kind == Kind::kInConstant && address.index != Known::kAnyNode &&
         evaluator.MayBeListed(address, 1);
}

void MeetReturns(Version& version) {
  std::vector<const Locals*> states;
  for (const BlockCopy* copy : version.reached) {
    if (copy->at_return) states.push_back(copy->at_return.get());
  }
  version.at_return = states.empty() ? version.inputs.locals : *states.front();
  for (const Locals* state : states) version.at_return.MeetWith(*state);
  for (const auto& [id, size] : version.footprint.written) {
    if (id.object >= kFirstOwnObject || version.at_return.At(id).is_exact()) continue;
    const auto is_exact = [cell = id](const Locals* state) { return state->At(cell).is_exact(); };
    if (llvm::any_of(states, is_exact)) version.cells_with_several_outcomes.push_back(id);
  }
}

}  // namespace

void Summarize(Version& version, const Evaluator& evaluator) {
  FindReached(version, evaluator);
  if (evaluator.has_profile()) FindUnlikely(version);
  MeetReturns(version);
  FindRestart(version);
  for (const auto& [parameter, argument] : llvm::zip(version.original->function().args(), version.inputs.arguments)) {
    version.is_useful |= argument.kind == Kind::kConstant && argument.is_keyed && !parameter.use_empty();
  }
  std::optional<Known> result;
  bool all_are_exact = true;
  ForEachInstruction(version, [&](const BlockCopy& /*copy*/, llvm::Instruction& instruction, KnownOf known_of) {
    version.is_useful = version.is_useful || Gains(version, instruction, known_of, evaluator);
    if (!llvm::isa<llvm::ReturnInst>(instruction) || instruction.getNumOperands() == 0) return;
    const Known returned = known_of(instruction.getOperand(0));
    all_are_exact &= returned.is_exact();
    result = result ? Meet(*result, returned) : returned;
  });
  version.result = result.value_or(Known());
  version.has_several_results = result && all_are_exact && !result->is_exact();
  version.is_complete = true;
}

}  // namespace hotforge::cpu::detail::specializer
