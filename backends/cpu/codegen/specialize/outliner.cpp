#include "outliner.hpp"

#include <llvm/ADT/IntEqClasses.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/Operator.h>

#include <bit>
#include <set>

#include "context.hpp"
#include "findings.hpp"

namespace hotforge::cpu::detail::specializer {
namespace {

using hotforge::detail::Cause;
using hotforge::detail::ObjectOutline;
using hotforge::detail::Outline;

/// Marks what steers, and then writes it out. Lives only within `MakeOutline`.
class Outliner {
 public:
  Outliner(const ConstantMemory& memory, LiveObjects& live)
      : memory_(memory), live_(live), same_object_(memory.node_count()) {}

  Outline Run(const Version* root) {
    for (const Version* version : root != nullptr ? VersionsFrom(*root) : std::vector<const Version*>()) {
      const std::vector<CellId> cells = CellsInContextOf(*version->original);
      ForEachInstruction(*version, [&](const BlockCopy& copy, llvm::Instruction& instruction, KnownOf known_of) {
        Inspect(instruction, known_of, cells);
        if (instruction.isTerminator()) InspectEdges(copy, *version->original, known_of);
      });
    }
    KeepReadsOfFixedNodes();
    std::map<std::pair<std::uint32_t, std::uintptr_t>, std::uint32_t> readers;
    for (const Origin* origin : kept_) {
      const Origin::Read& read = *origin->read;  // NOLINT(bugprone-unchecked-optional-access)
      Unite(read.node, readers.try_emplace(live_.KeyOf(read), read.node).first->second);
    }
    for (const Origin* origin : kept_) {
      const Origin::Read& read = *origin->read;  // NOLINT(bugprone-unchecked-optional-access)
      Member& member = members_[same_object_.findLeader(read.node)]
                           .try_emplace({live_.AddressOf(read), read.size}, Member{read})
                           .first->second;
      member.use = std::max(
          member.use, read.is_address && origin->use != Origin::Use::kNone ? Origin::Use::kStructure : origin->use);
    }
    for (const auto& [node, address] : hot_reads_) hot_addresses_[same_object_.findLeader(node)].insert(address);
    Outline outline{{}, llvm::join(remarks_, "")};
    for (const ConstantMemory::Graph& graph : memory_.graphs()) {
      if (graph.is_stable()) outline.objects.push_back(Write(graph.first_node));
    }
    return outline;
  }

 private:
  using Use = Origin::Use;

  /// One place that is kept, however often it was read.
  struct Member {
    Origin::Read read;
    Use use = Use::kNone;
  };
  using Members = std::map<std::pair<std::uintptr_t, std::uint32_t>, Member>;  // The key is an address and a size.

  void Inspect(llvm::Instruction& instruction, KnownOf known_of, llvm::ArrayRef<CellId> cells_in_context) {
    const Known result = known_of(&instruction);
    if (result.kind == Kind::kLocal) Mark(result.origin, Use::kStructure);
    // The compile guesses that two nodes differ, whatever the comparison is for.
    if (const auto* comparison = llvm::dyn_cast<llvm::ICmpInst>(&instruction);
        comparison != nullptr && comparison->isEquality() && result.origin != nullptr && result.origin->distance) {
      Unite(result.origin->distance->first, result.origin->distance->second);
    }
    if (const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction)) {
      const Known callee = known_of(call->getCalledOperand());
      if (callee.is_function()) Mark(callee.origin, Use::kStructure);
    } else if (llvm::isa<llvm::StoreInst>(instruction)) {
      const Known address = AsCellAddress(known_of(instruction.getOperand(1)), memory_);
      if (address.kind == Kind::kLocal && llvm::is_contained(cells_in_context, CellId{address.index, address.offset})) {
        Mark(known_of(instruction.getOperand(0)).origin, Use::kStructure);
      }
    } else if (llvm::isa<llvm::LoadInst>(instruction)) {
      const Known address = known_of(instruction.getOperand(0));
      InspectLoad(instruction, address, result);
      if (live_.has_profile() && address.kind == Kind::kNode && memory_.IsStable(address.index) &&
          !live_.IsCold(address))
        hot_reads_.emplace_back(address.index,
                                live_.node(address.index).address + static_cast<std::uintptr_t>(address.offset));
    }
  }

  void InspectLoad(const llvm::Instruction& load, const Known& address, const Known& result) {
    constexpr std::size_t kMostRemarks = 8;
    // A wild pointer, as in an object that has been freed, cuts the outline short. With a fact, no sound object fits.
    if (address.kind == Kind::kConstant &&
        llvm::Operator::getOpcode(address.constant->stripInBoundsOffsets()) == llvm::Instruction::IntToPtr) {
      Mark(address.origin, Use::kStructure);
    }
    if (result.origin != nullptr && result.origin->read && !result.origin->may_change)
      reads_of_fixed_nodes_.push_back(result.origin);
    if (address.kind == Kind::kNode && memory_.IsStable(address.index) && remarks_.size() < kMostRemarks &&
        live_.Varies(load, address)) {
      remarks_.insert(PlaceOf(load) + ": reads " + MemberReadBy(load, address, memory_) +
                      " at run time, since it was found to vary\n");
    }
  }

  void InspectEdges(const BlockCopy& copy, const Original& original, KnownOf known_of) {
    const llvm::Instruction& last = *copy.block->getTerminator();
    // A check that only ever throws or aborts costs as much as its guard would.
    bool drops_code = false;
    for (const auto& [i, next] : llvm::enumerate(copy.successors)) {
      drops_code |= next == nullptr && !original.IsFinal(*last.getSuccessor(static_cast<unsigned>(i)));
      if (next == nullptr) continue;
      for (const auto& [phi, input] : llvm::zip(next->block->phis(), next->inputs)) {
        if (input.is_exact() && original.context.test(original.NumberOf(&phi)))
          Mark(known_of(phi.getIncomingValueForBlock(copy.block)).origin, Use::kStructure);
      }
    }
    Origin* const condition = drops_code ? known_of(last.getOperand(0)).origin : nullptr;
    if (condition != nullptr)
      Mark(condition, llvm::isa<llvm::SwitchInst>(last) || condition->is_structural ? Use::kStructure : Use::kFlag);
  }

  void Mark(Origin* start, Use first_use) {
    for (llvm::SmallVector<std::pair<Origin*, Use>> pending{{start, first_use}}; !pending.empty();) {
      const auto [origin, use] = pending.pop_back_val();
      if (origin == nullptr || origin->use >= use) continue;
      if (std::exchange(origin->use, use) == Use::kNone && origin->read) kept_.push_back(origin);
      if (origin->distance) Unite(origin->distance->first, origin->distance->second);
      for (Origin* input : origin->inputs) pending.emplace_back(input, use);
      pending.emplace_back(origin->address, Use::kStructure);
    }
  }

  void KeepReadsOfFixedNodes() {
    llvm::DenseSet<std::uint32_t> used;
    for (const Origin* origin : kept_) used.insert(origin->read->node);  // NOLINT(bugprone-unchecked-optional-access)
    for (const Origin* origin : reads_of_fixed_nodes_) {
      const Origin::Read& read = *origin->read;  // NOLINT(bugprone-unchecked-optional-access)
      if (!used.contains(read.node)) continue;
      kept_.push_back(origin);
      const Known target = read.is_address ? live_.TargetOf(read) : Known();
      if (target.kind == Kind::kNode) used.insert(target.index);
    }
  }

  /// The first node of a class leads it, so a root stays a root.
  void Unite(std::uint32_t a, std::uint32_t b) {
    if (live_.node(a).is_fixed == live_.node(b).is_fixed) same_object_.join(a, b);
  }

  /// Numbers the nodes breadth first, and leaves out any that no kept pointer leads to.
  ObjectOutline Write(std::uint32_t root) {
    ObjectOutline object;
    const auto add = [&object](FactKind kind, std::int64_t offset, std::uint64_t value, Cause cause) {
      llvm::append_values(object.facts, Fact::Head(kind, offset), value);
      object.causes.push_back(cause);
    };
    llvm::MapVector<std::uint32_t, std::uint64_t> numbers;
    numbers[root] = 0;
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      const std::uint32_t leader = numbers.begin()[static_cast<std::ptrdiff_t>(i)].first;
      const LiveObjects::Node& node = live_.node(leader);
      const Members& members = members_[leader];
      add(FactKind::kNode, 0, node.address != 0 ? 1 : 0,
          {i == 0 ? Use::kStructure : Use::kNone, 0, ~LiveObjects::CellOf(node, 0)});
      for (const std::uintptr_t address : hot_addresses_[leader])
        object.hot_cells.push_back({i, static_cast<std::int64_t>(address - node.address)});
      Use weightiest = Use::kFlag;
      for (const auto& [place, member] : members) weightiest = std::max(weightiest, member.use);
      if (node.is_fixed && !members.empty())
        add(FactKind::kPlace, 0, node.address, {weightiest, node.site, ~node.cell});
      for (const auto& [place, member] : members) {
        const auto offset = static_cast<std::int64_t>(place.first - node.address);
        const Cause cause = node.is_fixed
                                ? Cause()
                                : Cause{member.use, member.read.site,
                                        LiveObjects::CellOf(live_.node(member.read.node), member.read.offset)};
        const std::uint64_t bits = live_.BitsOf(member.read);
        const Known target = member.read.is_address ? live_.TargetOf(member.read) : Known();
        if (target.kind == Kind::kNode) {
          const std::uint32_t next = same_object_.findLeader(target.index);
          const std::uint64_t number = numbers.insert({next, numbers.size()}).first->second;
          add(FactKind::kPointer, offset, number << 32 | static_cast<std::uint32_t>(bits - live_.node(next).address),
              cause);
        } else if (target.is_exact()) {
          add(FactKind::kFunction, offset, bits, cause);
        } else {
          // Each number has 1, 2, 4 or 8 bytes.
          for (std::uint32_t done = 0, size = 0; done < place.second; done += size) {
            size = std::bit_floor(place.second - done);
            add(static_cast<FactKind>(size), offset + done, bits >> 8 * done & llvm::maxUIntN(8 * size), cause);
          }
        }
      }
    }
    return object;
  }

  const ConstantMemory& memory_;
  LiveObjects& live_;
  llvm::IntEqClasses same_object_;
  std::vector<const Origin*> kept_;  // Each has a read.
  std::vector<const Origin*> reads_of_fixed_nodes_;
  std::map<std::uint32_t, Members> members_;                         // The key leads a class of nodes.
  std::vector<std::pair<std::uint32_t, std::uintptr_t>> hot_reads_;  // Each is a node and an address.
  std::map<std::uint32_t, std::set<std::uintptr_t>> hot_addresses_;  // The key leads a class of nodes.
  std::set<std::string> remarks_;
};

}  // namespace

Outline MakeOutline(const Version* root, const ConstantMemory& memory, LiveObjects& live) {
  return Outliner(memory, live).Run(root);
}

}  // namespace hotforge::cpu::detail::specializer
