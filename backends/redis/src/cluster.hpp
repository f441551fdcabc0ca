#pragma once

#include <hiredis/hiredis.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "url.hpp"

// What the nodes of a cluster say about each other. In every reply, an empty host stands for that of its `sender`.
namespace hotforge::redis {

/// Returns the key's slot. Hash tags need no handling, since `RedisStore::Create` refuses braces in a prefix.
unsigned SlotOf(const std::string& key);

/// A node's instruction to send a command to another node.
struct Redirect {
  Address target;
  /// True for `ASK`, which holds for this one command, and false for `MOVED`.
  bool once = false;
};

/// Returns nothing if the reply is not a redirect.
std::optional<Redirect> ParseRedirect(const redisReply& reply, const Address& sender);

/// Returns the primaries that own no slot, from the text of `CLUSTER NODES`, but none that the cluster agrees has
/// failed. `CLUSTER SLOTS` leaves them out, yet one holds keys while its first slot is being moved to it.
std::vector<Address> PrimariesWithoutSlots(std::string_view nodes, const Address& sender);

/// The nodes of a cluster, and which of them owns each slot. It may be incomplete or out of date, since a node
/// redirects a command that is not its own. It has no lock; its owner must provide one.
class ClusterMap {
 public:
  /// Reads the reply to `CLUSTER SLOTS`. Returns nothing if any part of it is malformed.
  static std::optional<ClusterMap> Parse(const redisReply& reply, const Address& sender);

  [[nodiscard]] std::optional<Address> OwnerOf(unsigned slot) const;
  void SetOwner(unsigned slot, const Address& owner);

  /// Returns every node that is known, replicas included.
  [[nodiscard]] const std::vector<Address>& nodes() const { return nodes_; }
  /// Returns the nodes that own a slot.
  [[nodiscard]] std::vector<Address> Owners() const;
  [[nodiscard]] std::size_t SlotsWithoutOwner() const;

 private:
  using NodeIndex = std::uint32_t;
  static constexpr NodeIndex kNoOwner = UINT32_MAX;

  /// Adds the node if it is new.
  NodeIndex IndexOf(const Address& node);
  void SetOwnerOfRange(unsigned first_slot, unsigned last_slot, NodeIndex owner);

  std::vector<Address> nodes_;
  std::vector<NodeIndex> owners_;  // By slot. It stays empty until an owner is known.
};

}  // namespace hotforge::redis
