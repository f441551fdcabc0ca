#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/DenseSet.h>
#include <llvm/IR/Instructions.h>

#include <deque>
#include <hotforge/detail/graph/form.hpp>
#include <map>
#include <optional>
#include <set>

#include "base/host_code.hpp"
#include "constant_memory.hpp"
#include "exchange/exploration.hpp"
#include "origin.hpp"
#include "suspects.hpp"

namespace hotforge::cpu::detail::specializer {

/// Gives each load of a function a *site*: a number that is the same in every exploration.
void NameLoads(llvm::Function& copy, llvm::StringRef name);

/// Lets the analysis read the host's `Stable` objects as they are, in place of facts. Each pointer that it loads leads
/// to a node, and each value that it computes has an Origin. Only the compiling thread uses this class.
///
/// It gives nothing for what is likely to be data: floating-point numbers, what the code has been seen to write, and
/// what the cache has found to vary.
class LiveObjects {
 public:
  /// This is the site of each read that is no load of the host's, such as a part of a `memcpy`.
  static constexpr std::uint64_t kSiteOfCopies = 1;

  /// One object, or array, of the host's.
  struct Node {
    std::uintptr_t address = 0;  // It is 0 for a root that cannot be read.
    bool is_fixed = false;       // It is read-only, and the pointer to it has not been seen to vary.
    std::uint64_t site = 0;      // These two name that pointer, as a Cause does.
    std::uint64_t cell = 0;
    std::uintptr_t end = 0;  // No read has gone further.
  };

  /// `memory` has a root for each `Stable` argument. The arguments must outlive this object.
  LiveObjects(const Exploration& exploration, ConstantMemory& memory, HostCode& host);

  /// Returns nothing for an instruction that needs no look at the objects.
  std::optional<Known> Evaluate(llvm::Instruction& instruction, llvm::ArrayRef<Known> operands);
  Known Load(llvm::Type* type, const Known& address, std::uint64_t site);
  /// Returns the origin of any other instruction's exact result, or null if it has none.
  Origin* OriginOf(const llvm::Instruction& instruction, llvm::ArrayRef<Known> operands);

  /// Returns whether a value that has been given is now seen to be data.
  bool NoteWrite(const Write& write);
  [[nodiscard]] bool IsWritten(const Known& address, std::uint64_t bytes) const;
  /// Says whether the cache has found that what this load reads varies, there or anywhere.
  [[nodiscard]] bool Varies(const llvm::Instruction& load, const Known& address) const;

  [[nodiscard]] bool has_profile() const { return !hot_.empty(); }
  /// The root of a span is another object than it was in the profile, so no root is cold.
  [[nodiscard]] bool IsCold(const Known& address) const {
    return has_profile() && IsLive(address) && !memory_.IsRoot(address.index) && !hot_.contains(AddressOf(address));
  }
  [[nodiscard]] std::size_t bytes_read() const { return read_.size(); }

  [[nodiscard]] const Node& node(std::uint32_t number) const { return nodes_.at(number); }
  [[nodiscard]] static std::uint64_t CellOf(const Node& node, std::int64_t offset);
  [[nodiscard]] std::uint64_t BitsOf(const Origin::Read& read);
  /// Returns the node or the function that a word has been taken to point to, or else an unknown value.
  [[nodiscard]] Known TargetOf(const Origin::Read& read) const { return targets_.lookup(KeyOf(read)); }
  /// Each graph has nodes of its own, even for an object that another has too.
  [[nodiscard]] std::pair<std::uint32_t, std::uintptr_t> KeyOf(const Origin::Read& read) const {
    return {memory_.node(read.node).graph, AddressOf(read)};
  }
  [[nodiscard]] std::uintptr_t AddressOf(const Origin::Read& read) const {
    return node(read.node).address + static_cast<std::uintptr_t>(read.offset);
  }

 private:
  [[nodiscard]] bool IsLive(const Known& value) const {
    return value.kind == Kind::kNode && nodes_.contains(value.index);
  }
  [[nodiscard]] std::uintptr_t AddressOf(const Known& value) const {
    return node(value.index).address + static_cast<std::uintptr_t>(value.offset);
  }
  void Describe(std::uint32_t number, std::uintptr_t address, std::uint64_t site, std::uint64_t cell);
  Known FindTarget(std::uintptr_t pointer, const Origin::Read& read);
  Known Relate(llvm::Instruction& instruction, const Known& a, const Known& b);

  const Exploration& exploration_;
  ConstantMemory& memory_;
  HostCode& host_;
  hotforge::detail::LiveMemory bytes_;
  hotforge::detail::Varying varying_;
  const std::set<std::uint64_t> hot_{exploration_.hot.begin(), exploration_.hot.end()};
  std::map<std::uint32_t, Node> nodes_;
  std::map<std::pair<std::uint32_t, std::uintptr_t>, std::uint32_t>
      nodes_by_address_;  // The key starts with the graph.
  llvm::DenseMap<std::pair<std::uint32_t, std::uintptr_t>, Known> targets_;
  std::map<std::uintptr_t, llvm::Constant*> functions_;
  llvm::DenseSet<std::uintptr_t> read_;
  llvm::DenseSet<std::uintptr_t> written_;
  std::deque<Origin> origins_;
};

}  // namespace hotforge::cpu::detail::specializer
