#pragma once

#include <llvm/ADT/BitVector.h>
#include <llvm/ADT/DenseSet.h>

#include <deque>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "boundary.hpp"
#include "version.hpp"

namespace hotforge::cpu::detail::specializer {

/// Returns the cells that belong in a function's context, by the roles that they are known to have so far.
std::vector<CellId> CellsInContextOf(const Original& original);

/// Chooses the context of one version; see analysis.hpp. Every choice is sound. A Context lives only within `Analyze`,
/// but records what it learns in the Original, so that later versions of the function start with that.
class Context {
 public:
  Context(Lineage& lineage, const Evaluator& evaluator);

  [[nodiscard]] bool Has(std::uint32_t number) const { return values_.test(number) && !WasDropped(number); }
  [[nodiscard]] bool WasDropped(std::uint32_t number) const { return dropped_.contains({kValue, number}); }
  /// Lists the cells that are in the context, or were until they were dropped.
  [[nodiscard]] llvm::ArrayRef<CellId> cells() const { return cells_; }
  [[nodiscard]] bool WasDropped(CellId id) const { return dropped_.contains(id); }

  /// Grows the context, or revises the function, if that may make an inexact operand of the instruction exact.
  void Observe(llvm::Instruction& instruction, llvm::ArrayRef<Known> operands, const Locals& locals);
  /// Like `Observe`, for a load or store of the member of a root that is at `cell`.
  void ObserveMember(llvm::Instruction& access, llvm::ArrayRef<Known> operands, const Known& cell,
                     const Locals& locals);
  /// Says whether a value is computed from the context.
  [[nodiscard]] bool Involves(llvm::Value& value) const;
  /// Like `Observe`, for an argument that the callee uses as an index into constant data.
  void ObserveIndex(const llvm::Use& use, const Known& index);
  /// Tells a callee which of its cells are in this context, and returns whether that was news to it.
  bool ShareRolesWith(Original& callee, const Boundary& boundary) const;
  /// Learns what a planned call does with cells. `locals` is the state before the call.
  void ObserveCall(const llvm::CallBase& call, const Version& callee, const Boundary& boundary, const Locals& locals);

  void NoteResult(std::uint32_t number, const Known& result);

  /// Says whether the context has grown since the last call of `TakeGrowth`.
  bool TakeGrowth() { return std::exchange(has_grown_, false); }
  /// Says that the analysis must go on with the function's latest revision, and a new Context.
  [[nodiscard]] bool is_outdated() const { return wants_latest_; }

  /// Drops from the context one phi or cell that has taken several values, or returns false if none has. In order of
  /// choice: the non-primary one with the most values; the primary one with the most values, if more than `too_many`;
  /// that of the outermost loop, which multiplies the copies of all inner loops.
  bool DropOne(const std::deque<BlockCopy>& copies, std::size_t too_many);
  /// If primary values were dropped, and no other still tells these copies apart, nothing has been unrolled. This then
  /// takes them back, and returns true.
  bool TakeBackIfNothingUnrolled(const std::deque<BlockCopy>& copies);

 private:
  /// The context's SSA values are named as cells of this object, with their numbers as offsets.
  static constexpr std::uint32_t kValue = UINT32_MAX;
  using Valuations = std::vector<std::pair<CellId, std::size_t>>;

  /// A call after which a cell or a result was lost, though it was exact at each return.
  struct Loss {
    const llvm::CallBase* call;
    const Original* callee;
  };

  bool WasLost(const llvm::Use& use, const Known& now);
  void ObserveCell(llvm::Instruction& instruction, llvm::ArrayRef<Known> operands, const Locals& locals);
  void ObserveLocalAddress(const llvm::Use& use);
  void ObserveCondition(llvm::ICmpInst& comparison, llvm::ArrayRef<Known> operands);
  [[nodiscard]] bool IsBesidePrimary(std::uint32_t number) const;
  [[nodiscard]] bool CallerMayKnow(CellId id) const;
  [[nodiscard]] bool IsPrimary(CellId id) const;
  [[nodiscard]] Valuations Varied(const std::deque<BlockCopy>& copies, bool counts_unknown) const;
  void Add(llvm::ArrayRef<std::uint32_t> slice, bool is_primary);
  void AddRoles(CellId id, std::uint8_t roles);
  void UpdateCells();
  void UndoLoss(CellId id);
  void Revise(llvm::function_ref<bool()> revise);

  Lineage& lineage_;
  Original& original_;
  const Evaluator& evaluator_;
  llvm::BitVector values_;
  std::vector<CellId> cells_;
  std::set<CellId> dropped_;
  llvm::BitVector evaluated_;
  llvm::BitVector ever_exact_;
  llvm::DenseSet<const llvm::Use*> once_known_;
  llvm::DenseSet<const llvm::Use*> handled_;
  llvm::DenseSet<const llvm::Instruction*> seen_stores_;
  llvm::DenseMap<std::uint32_t, CellId> cell_of_load_;  // It has the loads of cells that are no elements of an array.
  std::map<CellId, Loss> losses_;
  bool has_grown_ = false;
  bool wants_latest_ = false;
};

}  // namespace hotforge::cpu::detail::specializer
