#pragma once

#include <llvm/ADT/DenseSet.h>

#include <compare>
#include <cstdint>
#include <set>

#include "constant_memory.hpp"

namespace hotforge::cpu::detail::specializer {

/// Something that the code does, and that may change constant data. A plain value type.
struct Write {
  /// A size that is not known reaches to the end of the node.
  static constexpr std::uint64_t kAnySize = UINT64_MAX;

  Known address;
  std::uint64_t bytes = 0;        // This many bytes may be written there.
  bool reaches_children = false;  // So may all that the node leads to, as by a function whose code is not known.

  auto operator<=>(const Write&) const = default;
};

/// Lists the *suspect* facts, which the code may be seen to make false during a call. What is loaded from one is only a
/// guess. A node is *adrift* if a suspect pointer leads to it, since some other object may then be in its place: all of
/// its facts are suspect, and its address is a guess too. Only the compiling thread uses this class.
class Suspects {
 public:
  explicit Suspects(const ConstantMemory& memory) : memory_(memory) {}

  /// Nothing is promised of a `Stable` argument, so all of its nodes are adrift, apart from the fixed ones.
  void AddStableNodes();
  /// Returns whether a fact has become suspect.
  bool Add(const Write& write);
  void AddAll();

  [[nodiscard]] bool empty() const { return has_any_.empty() && !has_stable_; }
  [[nodiscard]] bool IsAdrift(std::uint32_t node) const { return adrift_.contains(node); }
  [[nodiscard]] bool HasAnyOf(std::uint32_t node) const { return has_any_.contains(node); }
  [[nodiscard]] bool Has(Fact fact) const { return facts_.contains(fact.begin()); }
  [[nodiscard]] bool HasAnyIn(std::uint32_t node, std::int64_t offset, std::uint64_t bytes) const;

 private:
  void AddFact(std::uint32_t node, Fact fact);
  void SetAdrift(std::uint32_t node);

  const ConstantMemory& memory_;
  llvm::DenseSet<const std::uint64_t*> facts_;
  llvm::DenseSet<std::uint32_t> adrift_;
  llvm::DenseSet<std::uint32_t> has_any_;
  bool has_stable_ = false;
  std::set<Write> seen_;
};

}  // namespace hotforge::cpu::detail::specializer
