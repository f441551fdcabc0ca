#pragma once

#include <llvm/ADT/BitVector.h>
#include <llvm/ADT/DenseSet.h>

#include <deque>
#include <utility>

#include "version.hpp"

namespace hotforge::cpu::detail::specializer {

/// Chooses the context of one version; see analysis.hpp. Every choice is sound. A Context lives only within `Analyze`,
/// but records each added value in the Original, so that later versions of the function start with that value.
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

  /// Grows the context if doing so may make an inexact operand of the instruction exact.
  void Observe(llvm::Instruction& instruction, llvm::ArrayRef<Known> operands);
  /// Like `Observe`, for an argument that the callee uses as an index into constant data.
  void ObserveIndex(const llvm::Use& use, const Known& index);

  void NoteResult(std::uint32_t number, const Known& result);

  /// Says whether the context has grown since the last call of `TakeGrowth`.
  bool TakeGrowth() { return std::exchange(has_grown_, false); }

  /// Drops from the context one phi that has taken several values, or returns false if no phi has. In order of choice:
  /// the non-primary phi with the most values; the primary phi with the most values, if more than `too_many`; the phi
  /// of the outermost loop, which multiplies the copies of all inner loops.
  bool DropOne(const std::deque<BlockCopy>& copies, std::size_t too_many);
  /// Drops every instruction from the context, which leaves each block one copy. Returns false if none was left.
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
