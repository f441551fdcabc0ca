#pragma once

#include <llvm/ADT/ArrayRef.h>

#include <compare>
#include <cstdint>
#include <vector>

#include "constant_memory.hpp"
#include "known.hpp"

namespace hotforge::cpu::detail::specializer {

/// A version numbers the local variables, or *objects*, that it can reach. Those below this number are *inherited*:
/// they belong to its callers. Its own follow, and the contents of those from 64 on are not tracked.
inline constexpr std::uint32_t kFirstOwnObject = 24;
/// The last of the inherited numbers stands for the unlisted members of all roots, such as a virtual machine's program
/// counter. Anything may write those unseen, so what is loaded from one is only a guess.
inline constexpr std::uint32_t kMembersOfRoots = kFirstOwnObject - 1;
inline constexpr Objects kInheritedObjects = (Objects{1} << kMembersOfRoots) - 1;

/// Returns an address in a root as one in that object, and any other as it is.
Known AsCellAddress(const Known& address, const ConstantMemory& memory);

/// The place at which a cell starts.
struct CellId {
  std::uint32_t object;
  std::int64_t offset;

  auto operator<=>(const CellId&) const = default;
};

/// Up to 8 bytes of an object, and what they hold. A constant number is always held as an integer.
struct Cell {
  /// A cell at this offset says what the bytes that are in no other cell may point into.
  static constexpr std::int64_t kRest = INT64_MIN;

  [[nodiscard]] std::int64_t end() const { return id.offset + size; }
  auto operator<=>(const Cell&) const = default;

  CellId id;
  std::uint32_t size;
  Known value;
};

/// What is known of the contents of local variables at one program point. A plain value type.
///
/// An object *escapes* once its address gets to where the analysis cannot follow it: to a call that is not planned, or
/// into other memory. From then on nothing is known of it. Until then only the addresses that have its bit in
/// `Known::locals` reach it, so no other store, call or thread can change it.
class Locals {
 public:
  [[nodiscard]] llvm::ArrayRef<Cell> cells() const { return cells_; }
  [[nodiscard]] llvm::ArrayRef<Cell> CellsOf(std::uint32_t object) const;
  [[nodiscard]] Objects escaped() const { return escaped_; }
  /// Says whether this is an exact address in an object that has not escaped.
  [[nodiscard]] bool Tracks(const Known& address) const {
    return address.kind == Kind::kLocal && (address.locals & ~escaped_) != 0;
  }
  /// Adds the objects that these may point into, directly or not, and leaves out those that have escaped.
  [[nodiscard]] Objects Reachable(Objects objects) const;

  /// Returns the value of exactly the cell that starts there.
  [[nodiscard]] Known At(CellId id) const;
  /// Returns what a load of `size` bytes gives, as far as it is from these objects.
  [[nodiscard]] Known Load(const Known& address, std::uint64_t size) const;
  /// Returns those bytes as cells, with offsets from `address`.
  [[nodiscard]] std::vector<Cell> Read(const Known& address, std::uint64_t size) const;

  /// Writes `size` bytes, of which `contents` describes some. The size is `UINT64_MAX` if it is not known.
  void Write(const Known& address, std::uint64_t size, llvm::ArrayRef<Cell> contents);
  /// Makes the contents undefined, as at either end of a variable's lifetime.
  void Clear(Objects objects);
  void Escape(Objects objects);
  /// Keeps only what the cell may point into.
  void Generalize(CellId id);

  /// Lowers this state to what also holds in `other`, and returns whether that changed it.
  bool MeetWith(const Locals& other);

  /// Replaces each value by `change(cell)`.
  void Transform(llvm::function_ref<Known(const Cell&)> change);

  auto operator<=>(const Locals&) const = default;

 private:
  void SplitAt(CellId place);
  void Insert(const Cell& cell);
  void AddToRest(std::uint32_t object, const Known& value);

  std::vector<Cell> cells_;  // Sorted, and disjoint. No cell holds a value of which nothing is known.
  Objects escaped_ = 0;
};

/// Calls `visit` with the number of each object in the set.
void ForEachObject(Objects objects, llvm::function_ref<void(std::uint32_t)> visit);

}  // namespace hotforge::cpu::detail::specializer
