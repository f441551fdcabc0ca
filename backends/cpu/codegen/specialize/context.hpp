#pragma once

#include <llvm/ADT/BitVector.h>
#include <llvm/ADT/DenseSet.h>

#include <deque>
#include <utility>

#include "version.hpp"

namespace hotforge::cpu::detail::specializer {

/// Chooses the context of one version; see analysis.hpp. No choice can make code wrong. It is a local variable of that
/// version's analysis, and tells the Original what it learns, so that later versions start with that.
class Context {
 public:
  explicit Context(Original& original)
      : original_(original),
        values_(original.context),
        dropped_(original.size()),
        evaluated_(original.size()),
        ever_exact_(original.size()) {}

  [[nodiscard]] bool Has(std::uint32_t number) const { return values_.test(number) && !dropped_.test(number); }
  [[nodiscard]] bool WasDropped(std::uint32_t number) const { return dropped_.test(number); }

  /// Looks for an operand that would be known if more were in the context.
  void Observe(llvm::Instruction& instruction, llvm::ArrayRef<Known> operands);
  /// Does so for an argument that the callee uses as an index into constant data.
  void ObserveIndex(const llvm::Use& use, const Known& index);

  void NoteResult(std::uint32_t number, const Known& result);

  /// Says whether the context has grown since this was last called.
  bool TakeGrowth() { return std::exchange(has_grown_, false); }

  /// Drops a phi that has varied, and returns false if there is none. It takes the first of these that there is: the
  /// one that has varied most among those that are not primary, the same among those with more than `too_many` values,
  /// and that of the outermost loop, which multiplies all the others.
  bool DropOne(const std::deque<BlockCopy>& copies, std::size_t too_many);
  /// Leaves each block one copy, whatever made many. It returns false if there was nothing to drop.
  bool DropAll();

 private:
  bool WasLost(const llvm::Use& use, const Known& now);
  void ObserveCondition(llvm::ICmpInst& comparison, llvm::ArrayRef<Known> operands);
  [[nodiscard]] bool IsBesidePrimary(std::uint32_t number) const;
  void Add(llvm::ArrayRef<std::uint32_t> slice, bool is_primary);

  Original& original_;
  llvm::BitVector values_;
  llvm::BitVector dropped_;
  llvm::BitVector evaluated_;
  llvm::BitVector ever_exact_;
  llvm::DenseSet<const llvm::Use*> once_known_;
  llvm::DenseSet<const llvm::Use*> handled_;
  bool has_grown_ = false;
};

}  // namespace hotforge::cpu::detail::specializer
