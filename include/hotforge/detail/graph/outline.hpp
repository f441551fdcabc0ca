#pragma once

#include <algorithm>
#include <bit>
#include <compare>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hotforge/detail/graph/graph_facts.hpp>
#include <hotforge/detail/host/live_memory.hpp>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace hotforge::detail {

/// Says where one `Stable` argument of a call is. Nothing keeps that object alive. It is a plain value.
struct StableArgument {
  /// Returns the address that compiled code gets. For a span that is of a pointer and a size, as here.
  [[nodiscard]] std::uintptr_t root() const { return is_span ? reinterpret_cast<std::uintptr_t>(this) : address; }
  /// Takes the address that compiled code has got.
  void SetRoot(std::uintptr_t given) {
    const auto* const span = std::bit_cast<const std::uint64_t*>(given);
    address = is_span ? span[0] : given;
    size = is_span ? span[1] : 0;
  }

  std::uintptr_t address = 0;
  std::uint64_t size = 0;
  bool is_span = false;
};

/// Says why a fact is in an Outline, and by what names a cache can tell later explorations to leave it out.
struct Cause {
  // NOLINTNEXTLINE(performance-enum-size): a Cause is stored as its bytes, and so must have no padding.
  enum class Use : std::uint64_t {
    kNone,       // It needs no guard of its own, as in read-only memory.
    kFlag,       // Only two-way branches depend on it, so it may well be ordinary data.
    kStructure,  // A switch, a callee, an address or the end of a loop over nodes depends on it.
  };

  Use use = Use::kNone;
  std::uint64_t site = 0;  // It names the instruction that loaded the fact, in whichever object.
  std::uint64_t cell = 0;  // It names the fact's place, by the path from the root.
};

/// A place in a graph that the paths which run have been seen to read. It is a plain value, stored as its bytes.
struct HotCell {
  std::uint64_t node = 0;
  std::int64_t offset = 0;

  auto operator<=>(const HotCell&) const = default;
};

/// The facts of one `Stable` argument that steer a kernel. It is a plain value.
///
/// The facts are those of graph_facts.hpp, and each has two words. A pointer comes before its node, and its offset into
/// the node is signed. A root with no objects stands for an argument that cannot be read, such as a null pointer.
struct ObjectOutline {
  [[nodiscard]] std::size_t size() const { return causes.size(); }
  [[nodiscard]] Fact operator[](std::size_t position) const { return Fact(&facts[2 * position]); }

  /// Reads each fact from the object at `root`, and calls `visit(position, found)` until that returns false. `found` is
  /// the value that the fact has there, or nothing if the object has no such part. It returns whether all were visited.
  template <std::predicate<std::size_t, std::optional<std::uint64_t>> Visit>
  bool Replay(std::uintptr_t root, LiveMemory& memory, const Visit& visit) const {
    std::vector<std::uintptr_t> addresses{root};  // A node that has not been found is at 0.
    std::size_t nodes = 0;
    for (std::size_t position = 0; position < size(); ++position) {
      const Fact fact = (*this)[position];
      nodes += fact.kind() == FactKind::kNode ? 1U : 0U;
      const std::uintptr_t node = nodes - 1 < addresses.size() ? addresses[nodes - 1] : 0;
      std::optional<std::uint64_t> found;
      if (fact.kind() == FactKind::kNode) {
        found = nodes > 1 || memory.Read(root, 1) ? 1 : 0;
      } else if (fact.kind() == FactKind::kPlace) {
        found = node;
      } else if (node != 0 && fact.size() <= sizeof(std::uint64_t)) {
        found = memory.Read(node + static_cast<std::uintptr_t>(fact.offset()), fact.size());
      }
      if (fact.kind() == FactKind::kPointer) found = Follow(fact, found.value_or(0), addresses);
      if (!visit(position, found)) return false;
    }
    return true;
  }

  std::vector<std::uint64_t> facts;
  std::vector<Cause> causes;         // There is one for each fact.
  std::vector<HotCell> hot_cells{};  // It is empty unless a profile has led the exploration.

 private:
  static std::optional<std::uint64_t> Follow(Fact fact, std::uintptr_t pointer,
                                             std::vector<std::uintptr_t>& addresses) {
    const std::uintptr_t node =
        pointer != 0 ? pointer - static_cast<std::uintptr_t>(static_cast<std::int32_t>(fact.inside())) : 0;
    if (fact.target() == addresses.size()) addresses.push_back(node);
    const bool fits = node != 0 && fact.target() < addresses.size() && addresses[fact.target()] == node;
    return fits ? std::optional(fact.value()) : std::nullopt;
  }
};

/// What a backend finds by *exploring* a call's `Stable` arguments. It is a plain value.
struct Outline {
  /// Counts the facts.
  [[nodiscard]] std::size_t size() const {
    std::size_t count = 0;
    for (const ObjectOutline& object : objects) count += object.size();
    return count;
  }

  /// Says whether the arguments have all of the facts now.
  [[nodiscard]] bool Fits(std::span<const StableArgument> arguments, LiveMemory& memory) const {
    return std::ranges::equal(objects, arguments, [&](const ObjectOutline& object, const StableArgument& argument) {
      return object.Replay(argument.root(), memory, [&](std::size_t position, std::optional<std::uint64_t> found) {
        return found == object[position].value();
      });
    });
  }

  std::vector<ObjectOutline> objects;  // They are in the order of the parameters.
  std::string remarks;                 // These lines say what was left out because it varies.
  bool is_cut_short = false;           // The objects are too large for the budget.
};

}  // namespace hotforge::detail
