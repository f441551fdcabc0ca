#include "context.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Operator.h>

#include "live_objects.hpp"

namespace hotforge::cpu::detail::specializer {
namespace {

/// An element of an array, such as a virtual machine's register, is data even if its index is known.
bool IsElement(const llvm::Value& address) {
  return llvm::isa<llvm::GEPOperator>(address.stripInBoundsConstantOffsets());
}

/// LLVM merges the accesses of two branches into one, whose address is then a choice between members. `slice` is that
/// of the address.
bool ChoosesAMember(const Original& original, llvm::ArrayRef<std::uint32_t> slice) {
  const auto is_fixed = [](const llvm::Value* option) {
    return option->getType()->isIntegerTy(1) || llvm::isa<llvm::Constant>(option) ||
           (option->getType()->isPointerTy() &&
            llvm::isa<llvm::Argument, llvm::AllocaInst>(option->stripInBoundsConstantOffsets()));
  };
  return llvm::any_of(slice,
                      [&](std::uint32_t number) {
                        const llvm::Value* const value = original.value(number);
                        return llvm::isa<llvm::PHINode, llvm::SelectInst>(value) &&
                               llvm::all_of(llvm::cast<llvm::User>(value)->operand_values(), is_fixed);
                      }) &&
         llvm::none_of(slice, [&](std::uint32_t number) {
           const auto* phi = llvm::dyn_cast<llvm::PHINode>(original.value(number));
           return phi != nullptr && !llvm::all_of(phi->operand_values(), is_fixed);
         });
}

}  // namespace

std::vector<CellId> CellsInContextOf(const Original& original) {
  Objects with_primary = 0;
  for (const auto& [id, roles] : original.roles)
    with_primary |= (roles & kLeadsToConstant) != 0 ? Objects{1} << id.object : 0;
  std::vector<CellId> cells;
  for (const auto& [id, roles] : original.roles) {
    const bool counts_beside_primary =
        (roles & kCounts) != 0 && (roles & kSteers) != 0 && (with_primary >> id.object & 1) != 0;
    const bool is_depth = (roles & kIndexesLocal) != 0 && (with_primary != 0 || original.primary.any());
    if ((roles & (kLeadsToConstant | kInCallersContext)) != 0 || counts_beside_primary || is_depth) cells.push_back(id);
  }
  return cells;
}

Context::Context(Lineage& lineage, const Evaluator& evaluator)
    : lineage_(lineage),
      original_(lineage.latest()),
      evaluator_(evaluator),
      values_(original_.context),
      cells_(CellsInContextOf(original_)),
      evaluated_(original_.size()),
      ever_exact_(original_.size()) {}

void Context::Observe(llvm::Instruction& instruction, llvm::ArrayRef<Known> operands, const Locals& locals) {
  if (auto* comparison = llvm::dyn_cast<llvm::ICmpInst>(&instruction)) return ObserveCondition(*comparison, operands);
  const bool is_call = llvm::isa<llvm::CallBase>(instruction) && !llvm::isa<llvm::IntrinsicInst>(instruction);
  if (!is_call && !llvm::isa<llvm::LoadInst, llvm::StoreInst>(instruction)) return;
  if (!is_call) ObserveCell(instruction, operands, locals);
  for (const llvm::Use& use : instruction.operands()) {
    const Known& address = operands[use.getOperandNo()];
    if (address.may_be_in_constant()) {
      if (!is_call && !(llvm::isa<llvm::LoadInst>(instruction) && original_.IsControlRelevant(instruction))) continue;
      if (!is_call && evaluator_.live() != nullptr && evaluator_.live()->Varies(instruction, address.Generalized()))
        continue;
      if (!address.is_exact() && !evaluator_.MayBeListed(address, is_call ? Write::kAnySize : 1)) continue;
      ObserveIndex(use, address);
    } else if (address.locals != 0 && !is_call && !address.is_exact()) {
      ObserveLocalAddress(use);
    }
  }
}

void Context::ObserveMember(llvm::Instruction& access, llvm::ArrayRef<Known> operands, const Known& cell,
                            const Locals& locals) {
  if (llvm::isa<llvm::StoreInst>(access)) {
    AddRoles({cell.index, cell.offset}, operands[0].kind == Kind::kNode ? kIsWritten | kHoldsNode : kIsWritten);
  }
  llvm::SmallVector<Known, 2> with_cell(operands);
  with_cell.back() = cell;
  ObserveCell(access, with_cell, locals);
}

bool Context::Involves(llvm::Value& value) const {
  return llvm::any_of(original_.BackwardSliceOf(&value), [this](std::uint32_t number) {
    const auto cell = cell_of_load_.find(number);
    return Has(number) || (cell != cell_of_load_.end() && llvm::is_contained(cells_, cell->second));
  });
}

void Context::ObserveIndex(const llvm::Use& use, const Known& index) {
  if (WasLost(use, index)) Add(original_.BackwardSliceOf(use), /*is_primary=*/true);
}

/// This rule finds the depth of an operand stack. With the depth exact, LLVM keeps the stack in registers.
void Context::ObserveLocalAddress(const llvm::Use& use) {
  if (!handled_.insert(&use).second) return;
  const std::vector<std::uint32_t> slice = original_.BackwardSliceOf(use);
  for (const std::uint32_t number : slice) {
    if (const auto cell = cell_of_load_.find(number); cell != cell_of_load_.end())
      AddRoles(cell->second, kIndexesLocal);
  }
  if (ChoosesAMember(original_, slice) ||
      llvm::any_of(slice, [this](std::uint32_t number) { return IsBesidePrimary(number); }))
    Add(slice, /*is_primary=*/false);
}

void Context::ObserveCell(llvm::Instruction& instruction, llvm::ArrayRef<Known> operands, const Locals& locals) {
  const Known& address = operands.back();
  if (!locals.Tracks(address)) return;
  const CellId id{address.index, address.offset};
  AddRoles(id, 0);
  if (IsElement(*llvm::getLoadStorePointerOperand(&instruction))) return;
  if (llvm::isa<llvm::LoadInst>(instruction)) {
    cell_of_load_[original_.NumberOf(&instruction)] = id;
    if (original_.IsControlRelevant(instruction)) AddRoles(id, kSteers);
    if (IsPrimary(id) && !locals.At(id).is_exact()) UndoLoss(id);
    return;
  }
  const llvm::Use& stored = instruction.getOperandUse(0);
  if (llvm::is_contained(cells_, id) && WasLost(stored, operands[0]))
    Add(original_.BackwardSliceOf(stored), IsPrimary(id));
  if (!seen_stores_.insert(&instruction).second) return;
  for (const std::uint32_t number : original_.BackwardSliceOf(instruction.getOperand(0))) {
    if (const auto cell = cell_of_load_.find(number); cell != cell_of_load_.end() && cell->second == id)
      AddRoles(id, kCounts);
  }
}

bool Context::ShareRolesWith(Original& callee, const Boundary& boundary) const {
  bool is_news = false;
  for (auto& [id, roles] : callee.roles) {
    const std::optional<CellId> own = boundary.ToCaller(id);
    if (!own || !llvm::is_contained(cells_, *own) || WasDropped(*own)) continue;
    const auto shared = static_cast<std::uint8_t>(roles | kInCallersContext | (IsPrimary(*own) ? kLeadsToConstant : 0));
    is_news |= std::exchange(roles, shared) != shared;
  }
  return is_news;
}

void Context::ObserveCall(const llvm::CallBase& call, const Version& callee, const Boundary& boundary,
                          const Locals& locals) {
  // A recursive callee has these very roles, so they are copied first.
  for (const auto& [id, roles] : std::map(callee.original->roles)) {
    const std::optional<CellId> own = boundary.ToCaller(id);
    if (!own) continue;
    AddRoles(*own, static_cast<std::uint8_t>(roles & ~kInCallersContext));
    if (IsPrimary(*own) && !locals.At(*own).is_exact()) UndoLoss(*own);
  }
  for (const CellId id : callee.cells_with_several_outcomes) {
    if (const std::optional<CellId> own = boundary.ToCaller(id)) losses_[*own] = {&call, callee.original};
  }
  if (callee.has_several_results) losses_[{kValue, original_.NumberOf(&call)}] = {&call, callee.original};
}

/// Says whether an inexact operand may become exact under a larger context. No context helps an operand that has never
/// been exact and whose backward slice has run-time data: a load or call that has never been exact either. A parameter
/// or an inherited cell does not count as run-time data, since a caller may know its value.
bool Context::WasLost(const llvm::Use& use, const Known& now) {
  if (now.is_exact()) return once_known_.insert(&use), false;
  if (!handled_.insert(&use).second) return false;
  return once_known_.contains(&use) || llvm::none_of(original_.BackwardSliceOf(use), [this](std::uint32_t number) {
           const llvm::Value* value = original_.value(number);
           const auto cell = cell_of_load_.find(number);
           const bool may_be_known =
               losses_.contains({kValue, number}) || (cell != cell_of_load_.end() && CallerMayKnow(cell->second));
           return llvm::isa<llvm::LoadInst, llvm::CallBase>(value) && !llvm::isa<llvm::IntrinsicInst>(value) &&
                  evaluated_.test(number) && !ever_exact_.test(number) && !may_be_known;
         });
}

bool Context::CallerMayKnow(CellId id) const {
  if (id.object == kMembersOfRoots) return (original_.roles.at(id) & kIsWritten) != 0;
  return id.object < kFirstOwnObject || losses_.contains(id);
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
    // A counter has constant steps, but may wrap round.
    const auto has_constant_step = [this](std::uint32_t number) {
      const auto* step = llvm::dyn_cast<llvm::BinaryOperator>(original_.value(number));
      return step == nullptr || llvm::isa<llvm::Constant>(step->getOperand(1));
    };
    const auto is_counter = [&](std::uint32_t number) {
      if (!IsBesidePrimary(number)) return false;
      const std::vector<std::uint32_t> sources = original_.BackwardSliceOf(original_.value(number));
      return llvm::all_of(sources, has_constant_step) && llvm::any_of(sources, [this](std::uint32_t source) {
               return llvm::isa<llvm::BinaryOperator>(original_.value(source));
             });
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

bool Context::IsPrimary(CellId id) const {
  if (id.object == kValue) return original_.primary.test(static_cast<unsigned>(id.offset));
  const auto listed = original_.roles.find(id);
  return listed != original_.roles.end() && (listed->second & kLeadsToConstant) != 0;
}

void Context::Add(llvm::ArrayRef<std::uint32_t> slice, bool is_primary) {
  for (const std::uint32_t number : slice) {
    has_grown_ |= !values_.test(number) && llvm::isa<llvm::Instruction>(original_.value(number));
    values_.set(number);
    original_.context.set(number);
    if (!is_primary) continue;
    original_.primary.set(number);
    if (const auto cell = cell_of_load_.find(number);
        cell != cell_of_load_.end() && (cell->second.object != kMembersOfRoots || CallerMayKnow(cell->second)))
      AddRoles(cell->second, kLeadsToConstant);
    UndoLoss({kValue, number});
  }
  UpdateCells();
  if (llvm::any_of(slice, [this](std::uint32_t number) { return IsChoice(*original_.value(number)); })) {
    Revise([&] { return lineage_.BranchOnChoices(slice); });
  }
  // An operand that was rejected earlier may qualify under the new context.
  if (has_grown_) handled_.clear();
}

void Context::AddRoles(CellId id, std::uint8_t roles) {
  std::uint8_t& listed = original_.roles[id];
  if ((roles & ~listed) == 0) return;
  const auto is_state = [&listed] { return (listed & kIsWritten) != 0 && (listed & kSteers) != 0; };
  const bool was_state = is_state();
  listed |= roles;
  if (is_state() && (listed & kHoldsNode) != 0) listed |= kLeadsToConstant;
  // An operand that was rejected as data may qualify now.
  if (is_state() && !was_state) has_grown_ = true, handled_.clear();
  UpdateCells();
}

void Context::UpdateCells() {
  std::vector<CellId> cells = CellsInContextOf(original_);
  if (cells.size() == cells_.size()) return;
  cells_ = std::move(cells);
  has_grown_ = true;
  handled_.clear();
}

void Context::UndoLoss(CellId id) {
  const auto loss = losses_.extract(id);
  if (loss && !WasDropped(id)) Revise([&] { return lineage_.Inline(*loss.mapped().call, *loss.mapped().callee); });
}

void Context::Revise(llvm::function_ref<bool()> revise) {
  // A recursive call may have revised the function already.
  wants_latest_ = wants_latest_ || &lineage_.latest() != &original_ || revise();
}

/// Returns the phis and cells of the context that have had several values, each with the number of those. The order is
/// that of their first copies, which puts an outer loop before an inner one.
Context::Valuations Context::Varied(const std::deque<BlockCopy>& copies, bool counts_unknown) const {
  llvm::MapVector<CellId, std::set<Known>, std::map<CellId, unsigned>> seen;
  const auto note = [&](CellId id, const Known& value) {
    if (!WasDropped(id) && (value.is_exact() || counts_unknown)) seen[id].insert(value.is_exact() ? value : Known());
  };
  for (const BlockCopy& copy : copies) {
    for (const auto& [phi, input] : llvm::zip(copy.block->phis(), copy.inputs)) {
      if (values_.test(original_.NumberOf(&phi))) note({kValue, original_.NumberOf(&phi)}, input);
    }
    for (const CellId id : cells_) note(id, copy.locals.At(id));
  }
  Valuations varied;
  for (const auto& [id, values] : seen) {
    if (values.size() > 1) varied.emplace_back(id, values.size());
  }
  return varied;
}

bool Context::DropOne(const std::deque<BlockCopy>& copies, std::size_t too_many) {
  // A phi that is exact on only some paths also doubles the copies. Such phis count only if no other phi has varied.
  Valuations varied = Varied(copies, /*counts_unknown=*/false);
  if (varied.empty()) varied = Varied(copies, /*counts_unknown=*/true);
  if (varied.empty()) return false;
  const auto rank = [&](const auto& counted) {
    const bool is_primary = IsPrimary(counted.first);
    return std::pair(!is_primary, !is_primary || counted.second > too_many ? counted.second : 0);
  };
  dropped_.insert(std::ranges::max_element(varied, {}, rank)->first);
  return true;
}

bool Context::TakeBackIfNothingUnrolled(const std::deque<BlockCopy>& copies) {
  const auto is_primary = [this](const auto& counted) { return IsPrimary(counted.first); };
  if (dropped_.empty() || llvm::any_of(Varied(copies, /*counts_unknown=*/false), is_primary)) return false;
  return std::erase_if(dropped_, [this](CellId id) { return IsPrimary(id); }) > 0;
}

}  // namespace hotforge::cpu::detail::specializer
