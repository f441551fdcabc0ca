#include "cluster.hpp"

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <boost/crc.hpp>
#include <set>

#include "connection.hpp"

namespace hotforge::redis {
namespace {

constexpr unsigned kSlots = 16384;

/// Parses `host:port`.
std::optional<Address> ParseAddress(absl::string_view text, const Address& sender) {
  const std::size_t colon = text.rfind(':');
  Address address{colon == 0 ? sender.host : std::string(text.substr(0, colon))};
  if (colon == absl::string_view::npos || !absl::SimpleAtoi(text.substr(colon + 1), &address.port)) return std::nullopt;
  return address;
}

std::optional<unsigned> NumberBelow(unsigned bound, const redisReply& reply) {
  if (reply.type != REDIS_REPLY_INTEGER || reply.integer < 0 || reply.integer >= bound) return std::nullopt;
  return static_cast<unsigned>(reply.integer);
}

/// Parses `[host, port, ...]`.
std::optional<Address> ParseNode(const redisReply& reply, const Address& sender) {
  const auto parts = ElementsOf(reply);
  const std::optional<unsigned> port = parts.size() >= 2 ? NumberBelow(65536, *parts[1]) : std::nullopt;
  if (!port) return std::nullopt;
  const std::string_view host = TextOf(*parts[0]);
  return Address{host.empty() ? sender.host : std::string(host), static_cast<int>(*port)};
}

}  // namespace

unsigned SlotOf(const std::string& key) {
  boost::crc_optimal<16, 0x1021, 0, 0, false, false> crc;
  crc.process_bytes(key.data(), key.size());
  return crc.checksum() % kSlots;
}

std::optional<Redirect> ParseRedirect(const redisReply& reply, const Address& sender) {
  const bool once = IsError(reply, "ASK ");
  if (!once && !IsError(reply, "MOVED ")) return std::nullopt;
  const std::vector<absl::string_view> words = absl::StrSplit(reply.str, ' ');
  const std::optional<Address> target = words.size() == 3 ? ParseAddress(words[2], sender) : std::nullopt;
  if (!target) return std::nullopt;
  return Redirect{*target, once};
}

// A line is `id host:port@bus-port flags primary ping pong epoch link slot...`. A slot being moved is in brackets.
std::vector<Address> PrimariesWithoutSlots(std::string_view nodes, const Address& sender) {
  constexpr std::size_t kFirstSlotWord = 8;
  std::vector<Address> primaries;
  for (const absl::string_view line : absl::StrSplit(absl::string_view(nodes.data(), nodes.size()), '\n')) {
    const std::vector<absl::string_view> words = absl::StrSplit(line, ' ');
    if (words.size() < kFirstSlotWord) continue;
    const bool has_slots = words.size() > kFirstSlotWord && !absl::StartsWith(words[kFirstSlotWord], "[");
    const std::set<absl::string_view> flags = absl::StrSplit(words[2], ',');
    if (has_slots || !flags.contains("master") || flags.contains("fail") || flags.contains("noaddr")) continue;
    if (const auto address = ParseAddress(words[1].substr(0, words[1].find('@')), sender))
      primaries.push_back(*address);
  }
  return primaries;
}

// Each element is `[first slot, last slot, primary, replica...]`.
std::optional<ClusterMap> ClusterMap::Parse(const redisReply& reply, const Address& sender) {
  if (reply.type != REDIS_REPLY_ARRAY) return std::nullopt;
  ClusterMap map;
  for (const redisReply* range : ElementsOf(reply)) {
    const auto parts = ElementsOf(*range);
    if (parts.size() < 3) return std::nullopt;
    const std::optional<unsigned> first = NumberBelow(kSlots, *parts[0]);
    const std::optional<unsigned> last = NumberBelow(kSlots, *parts[1]);
    const std::optional<Address> primary = ParseNode(*parts[2], sender);
    if (!first || !last || *first > *last || !primary) return std::nullopt;
    map.SetOwnerOfRange(*first, *last, map.IndexOf(*primary));
    for (const redisReply* node : parts.subspan(3)) {
      if (const std::optional<Address> replica = ParseNode(*node, sender)) map.IndexOf(*replica);
    }
  }
  return map;
}

std::optional<Address> ClusterMap::OwnerOf(unsigned slot) const {
  if (owners_.empty() || owners_[slot] == kNoOwner) return std::nullopt;
  return nodes_[owners_[slot]];
}

void ClusterMap::SetOwner(unsigned slot, const Address& owner) { SetOwnerOfRange(slot, slot, IndexOf(owner)); }

std::vector<Address> ClusterMap::Owners() const {
  std::vector<Address> owners;
  for (const NodeIndex index : std::set(owners_.begin(), owners_.end())) {
    if (index != kNoOwner) owners.push_back(nodes_[index]);
  }
  return owners;
}

std::size_t ClusterMap::SlotsWithoutOwner() const {
  return owners_.empty() ? kSlots : static_cast<std::size_t>(std::ranges::count(owners_, kNoOwner));
}

ClusterMap::NodeIndex ClusterMap::IndexOf(const Address& node) {
  const auto index = static_cast<NodeIndex>(std::ranges::find(nodes_, node) - nodes_.begin());
  if (index == nodes_.size()) nodes_.push_back(node);
  return index;
}

void ClusterMap::SetOwnerOfRange(unsigned first_slot, unsigned last_slot, NodeIndex owner) {
  owners_.resize(kSlots, kNoOwner);
  std::fill(owners_.begin() + first_slot, owners_.begin() + last_slot + 1, owner);
}

}  // namespace hotforge::redis
