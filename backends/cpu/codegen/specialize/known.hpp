#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/IR/Constants.h>

#include <algorithm>
#include <compare>
#include <cstdint>

namespace hotforge::cpu::detail::specializer {

/// What is known of one value at one point of a function. It is a plain value.
struct Known {
  /// The first three say nothing of the value itself. A later one of them wins where paths meet.
  enum class Kind : std::uint8_t {
    kUnknown,
    kInLocal,     // It points somewhere into a local variable.
    kInConstant,  // It points somewhere into a constant argument.
    kConstant,    // It is `constant`.
    kNode,        // It is `offset` bytes into the node with the number `index`, as a pointer or as an integer.
    kLocal,       // It is `offset` bytes into the local variable whose value has the number `index`.
    kVtable,      // It is `offset` bytes after the vtable address with the rank `index`.
    kPartial,     // It is an integer. `offset` has its bits, but only the bytes that have a bit in `index` are known.
  };

  Kind kind = Kind::kUnknown;
  std::uint32_t index = 0;
  std::int64_t offset = 0;
  llvm::Constant* constant = nullptr;

  /// LLVM may pick another value for each use of `undef`, so that is not known.
  static Known Of(llvm::Constant* value) {
    if (value == nullptr || llvm::isa<llvm::UndefValue>(value) || value->containsUndefOrPoisonElement()) return {};
    return {.kind = Kind::kConstant, .constant = value};
  }

  [[nodiscard]] bool is_exact() const { return kind >= Kind::kConstant; }
  /// Such a value can be made afresh wherever it is needed, so the code that computed it can go.
  [[nodiscard]] bool needs_no_code() const {
    return kind == Kind::kConstant || kind == Kind::kNode || kind == Kind::kLocal;
  }
  [[nodiscard]] const llvm::ConstantInt* integer() const { return llvm::dyn_cast_or_null<llvm::ConstantInt>(constant); }

  /// Says whether it is an exact address in a node, or in the copy of a flat constant argument.
  [[nodiscard]] bool is_constant_data() const;

  /// Forgets all but what kind of memory it points into.
  [[nodiscard]] Known Blurred() const {
    if (is_constant_data()) return {Kind::kInConstant};
    return {kind == Kind::kLocal ? Kind::kInLocal : is_exact() ? Kind::kUnknown : kind};
  }

  /// Returns what is known of a value that is either of the two.
  friend Known Either(const Known& a, const Known& b) {
    return a == b ? a : Known{std::max(a.Blurred().kind, b.Blurred().kind)};
  }

  auto operator<=>(const Known&) const = default;
};

using KnownOf = llvm::function_ref<Known(llvm::Value*)>;

}  // namespace hotforge::cpu::detail::specializer
