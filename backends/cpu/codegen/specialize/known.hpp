#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/IR/Constants.h>

#include <algorithm>
#include <compare>
#include <cstdint>

namespace hotforge::cpu::detail::specializer {

/// An abstract value: what is known at compile time of one SSA value at one program point. A plain value type.
///
/// Abstract values form the lattice below, where each arrow leads down. The values on the left are *exact*, and no two
/// are comparable. The top element, for unreached code, is implicit. kInLocal and kInConstant lie below kUnknown
/// because they need hold on only one path: they guide the choice of context and the remarks, and never fold anything.
///
///     any other exact value ---------> kUnknown
///                                         v
///     kLocal ------------------------> kInLocal
///                                         v
///     an address in constant data ---> kInConstant
struct Known {
  /// kUnknown, kInLocal and kInConstant say only what memory a pointer may be in. Their meet is the largest of them.
  enum class Kind : std::uint8_t {
    kUnknown,
    kInLocal,     // May point into a local variable.
    kInConstant,  // May point into constant data.
    kConstant,    // Equals `constant`.
    kNode,        // The address `offset` bytes into node number `index`, as a pointer or as an integer.
    kLocal,       // The address `offset` bytes into the alloca whose value number is `index`.
    kVtable,      // The address `offset` bytes after the vtable address of rank `index`.
    kPartial,     // A partly known integer: `index` has a bit for each known byte, and `offset` has those bytes.
  };

  Kind kind = Kind::kUnknown;
  std::uint32_t index = 0;
  std::int64_t offset = 0;
  llvm::Constant* constant = nullptr;

  /// LLVM may pick a different value for each use of `undef`, so `undef` is unknown.
  static Known Of(llvm::Constant* value) {
    if (value == nullptr || llvm::isa<llvm::UndefValue>(value) || value->containsUndefOrPoisonElement()) return {};
    return {.kind = Kind::kConstant, .constant = value};
  }

  [[nodiscard]] bool is_exact() const { return kind >= Kind::kConstant; }
  /// A rematerializable value can be made afresh at each use, so the residual code omits its computation.
  [[nodiscard]] bool is_rematerializable() const {
    return kind == Kind::kConstant || kind == Kind::kNode || kind == Kind::kLocal;
  }
  [[nodiscard]] const llvm::ConstantInt* integer() const { return llvm::dyn_cast_or_null<llvm::ConstantInt>(constant); }

  /// Says whether the value is an exact address in a node or in a flat constant argument.
  [[nodiscard]] bool is_constant_data() const;

  /// Returns the greatest inexact value at or below this value, which keeps only the kind of memory pointed into.
  [[nodiscard]] Known Generalized() const {
    if (is_constant_data()) return {Kind::kInConstant};
    return {kind == Kind::kLocal ? Kind::kInLocal : is_exact() ? Kind::kUnknown : kind};
  }

  /// Returns the greatest lower bound: the abstract value of something that may be either `a` or `b`.
  friend Known Meet(const Known& a, const Known& b) {
    return a == b ? a : Known{std::max(a.Generalized().kind, b.Generalized().kind)};
  }

  auto operator<=>(const Known&) const = default;
};

using Kind = Known::Kind;

using KnownOf = llvm::function_ref<Known(llvm::Value*)>;

}  // namespace hotforge::cpu::detail::specializer
