#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/IR/Constants.h>

#include <compare>
#include <cstdint>
#include <tuple>

namespace hotforge::cpu::detail::specializer {

struct Origin;

/// A set of local variables, with a bit for each; see locals.hpp.
using Objects = std::uint64_t;

/// An abstract value: what is known at compile time of one SSA value at one program point. A plain value type.
///
/// Abstract values form a lattice. No two *exact* values are comparable, and below them all lie the inexact ones, which
/// say only what memory a value *may* point into: some local variables, and some part of constant data. Where paths
/// join, that memory grows. The top element, for unreached code, is implicit.
struct Known {
  enum class Kind : std::uint8_t {
    kUnknown,
    kInConstant,  // May be an address `offset` plus a multiple of `stride` into node `index`, or into one of `types`.
    kConstant,    // Equals `constant`.
    kNode,        // The address `offset` bytes into node number `index`, as a pointer or as an integer.
    kLocal,       // The address `offset` bytes into the local variable with the object number `index`.
    kVtable,      // The address `offset` bytes after the vtable address of rank `index`.
    kPartial,     // A partly known integer: `index` has a bit for each known byte, and `offset` has those bytes.
  };
  static constexpr std::uint32_t kAnyNode = UINT32_MAX;

  Kind kind = Kind::kUnknown;
  std::uint32_t index = 0;
  std::int64_t offset = 0;
  llvm::Constant* constant = nullptr;
  Objects locals = 0;       // It may point into these. Unlike what is said of constant data, this is never too small.
  std::uint32_t types = 0;  // For constant data, it has the bit of each type of node that it may be in.
  std::uint32_t stride = 0;
  // A *guess* comes from data that may have been written. The residual code computes it for real, and any constant that
  // follows from it gets a guard.
  bool is_guess = false;
  // A *keyed* number follows from the constant arguments, and so is worth a version of a callee. No comparison of
  // abstract values looks at this.
  bool is_keyed = false;
  Origin* origin = nullptr;  // Only an exploration sets it, and no comparison looks at this either.

  /// LLVM may pick a different value for each use of `undef`, so `undef` is unknown.
  static Known Of(llvm::Constant* value) {
    if (value == nullptr || llvm::isa<llvm::UndefValue>(value) || value->containsUndefOrPoisonElement()) return {};
    return {.kind = Kind::kConstant, .constant = value};
  }
  static Known OfLocal(std::uint32_t object, std::int64_t offset = 0) {
    return {.kind = Kind::kLocal, .index = object, .offset = offset, .locals = object < 64 ? Objects{1} << object : 0};
  }

  [[nodiscard]] bool is_exact() const { return kind >= Kind::kConstant; }
  /// A rematerializable value can be made afresh at each use, so the residual code omits its computation.
  [[nodiscard]] bool is_rematerializable() const {
    return !is_guess && (kind == Kind::kConstant || kind == Kind::kNode || kind == Kind::kLocal);
  }
  [[nodiscard]] bool may_be_in_constant() const { return kind == Kind::kNode || kind == Kind::kInConstant; }
  [[nodiscard]] bool is_function() const { return llvm::isa_and_nonnull<llvm::Function>(constant); }
  [[nodiscard]] const llvm::ConstantInt* integer() const { return llvm::dyn_cast_or_null<llvm::ConstantInt>(constant); }

  /// Returns the greatest inexact value at or below this value.
  [[nodiscard]] Known Generalized() const {
    if (!may_be_in_constant()) return {.locals = locals};
    return {Kind::kInConstant, index, offset, nullptr, locals, types, stride};
  }

  /// Keeps what a callee needs to be seen not to leak its caller's objects, nor to write constant data.
  [[nodiscard]] Known WithoutConstants() const {
    if (kind == Kind::kLocal) return *this;
    Known general = Generalized();
    if (general.kind == Kind::kInConstant) general.index = kAnyNode;
    return general;
  }

  /// Returns an inexact address, `bytes` further on and then any number of `steps`.
  [[nodiscard]] Known Blurred(std::int64_t bytes, std::uint64_t steps) const;

  /// Notes that this value is made of `source`, or stands for it too.
  void Inherit(const Known& source);

  [[nodiscard]] auto Compared() const {
    return std::tie(kind, index, offset, constant, locals, types, stride, is_guess);
  }
  bool operator==(const Known& other) const { return Compared() == other.Compared(); }
  auto operator<=>(const Known& other) const { return Compared() <=> other.Compared(); }
};

/// Returns a lower bound: the abstract value of something that may be either `a` or `b`.
Known Meet(const Known& a, const Known& b);

using Kind = Known::Kind;

using KnownOf = llvm::function_ref<Known(llvm::Value*)>;

}  // namespace hotforge::cpu::detail::specializer
