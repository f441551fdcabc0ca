#pragma once

#include <llvm/IR/InstrTypes.h>

#include <array>
#include <optional>

#include "effects.hpp"
#include "version.hpp"

namespace hotforge::cpu::detail::specializer {

/// Translates between a caller's objects and the numbers that its callee inherits them under. So one version serves
/// every caller whose objects have the same contents. It lives only while one call is being evaluated.
class Boundary {
 public:
  /// `arguments` are the call's, from its operand `first` on. Objects that cannot be inherited escape, which with
  /// `inherits` off is all of them.
  Boundary(const llvm::CallBase& call, unsigned first, llvm::ArrayRef<Known> arguments, bool inherits, Effects& caller);

  [[nodiscard]] const Inputs& inputs() const { return inputs_; }
  /// Returns the caller's address of each inherited object. It is unknown for the callee's copy of a `byval` argument.
  [[nodiscard]] const llvm::SmallVector<Known, 0>& bases() const { return bases_; }
  /// Returns the caller's name for one of the callee's cells, if it has one.
  [[nodiscard]] std::optional<CellId> ToCaller(CellId id) const;
  [[nodiscard]] Objects ToCaller(Objects objects) const;

  /// Does to the caller's objects what `callee` has done by the time it returns, and returns its result.
  Known Return(const Version& callee);

 private:
  static constexpr std::uint8_t kNone = UINT8_MAX;

  void Inherit(Objects objects);
  [[nodiscard]] Known ToCallee(const Known& value) const;
  [[nodiscard]] Known ToCaller(const Known& value) const;

  Effects& caller_;
  Inputs inputs_;
  llvm::SmallVector<Known, 0> bases_;
  std::array<std::uint8_t, 64> in_callee_{};  // By the caller's object number.
};

}  // namespace hotforge::cpu::detail::specializer
