#pragma once

#include <absl/numeric/int128.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <hotforge/detail/graph/graph_facts.hpp>
#include <hotforge/detail/graph/walk_trace.hpp>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace hotforge {
class Constants;
}  // namespace hotforge

namespace hotforge::detail {

/// Says why a walk stopped early.
enum class WalkFault : std::uint8_t { kNone, kTooLarge, kNotAMember, kNoContents };

/// What a walk knows of the type of a node's objects. There is one constant for each type.
struct NodeType {
  /// The text lasts as long as the type's own code. If it is mangled, a NUL follows it.
  struct Name {
    std::string_view text;
    bool is_mangled;
  };

  void (*list)(Constants& keep, const void* objects, std::size_t count);
  Name (*name)(const void* object);
  std::size_t bytes;
};

/// Collects the facts of one graph, breadth first, so its depth takes no stack. It keeps its memory from one walk to
/// the next. One thread may use it at a time.
class GraphWalk {
 public:
  /// A run of objects of one type.
  struct Node {
    const char* address;
    const NodeType* type;
    std::size_t count;

    bool operator==(const Node&) const = default;
  };

  /// Says whether the last walk was of that root, was traced to its end, and would fit.
  [[nodiscard]] bool CanReplay(const Node& root, std::size_t most_bytes) const {
    return is_whole_ && trace.is_on() && WasOf(root) && words().size_bytes() <= most_bytes;
  }

  /// Call it before each walk, whether or not that is a replay.
  void CountWalk() { small_walks_ = 8 * words().size() < words_.size() ? small_walks_ + 1 : 0; }

  void Start(const Node& root, std::size_t most_bytes) {
    is_whole_ = false;
    digest_.reset();
    trace.Start(WasOf(root));
    node_count_ = 0;
    listed_ = 0;
    fault_ = WalkFault::kNone;
    most_words_ = most_bytes / sizeof(std::uint64_t);
    next_ = words_.data();
    end_ = next_ + std::min(words_.size(), most_words_);
    if (++stamp_ == 0) std::fill(slots_.begin(), slots_.end(), Slot{stamp_++, 0});
  }

  /// Returns the node's number. With `may_be_shared`, a node that has been met before keeps its number.
  [[gnu::always_inline]] std::uint32_t Add(const Node& node, bool may_be_shared) {
    const std::uint32_t number = node_count_;
    if (node_count_ == node_room_) [[unlikely]]
      Grow();
    if (may_be_shared) {
      Slot& slot = SlotOf(node);
      if (slot.stamp == stamp_) return slot.node;
      slot = {stamp_, number};
    }
    nodes_[node_count_++] = node;
    return number;
  }

  /// Lists the members of each node that has been added, and of those that they lead to.
  void Run(Constants& keep) {
    for (; listed_ < node_count_ && fault_ == WalkFault::kNone; ++listed_) {
      current_ = nodes_[listed_];
      Write(FactKind::kNode, current_.address, current_.count);
      current_.type->list(keep, current_.address, current_.count);
      trace.EndNode();
    }
    is_whole_ = fault_ == WalkFault::kNone;
  }

  /// Returns a hash of the words. Each pair takes one multiplication, with a salt of its own.
  [[nodiscard]] std::uint64_t Digest() {
    if (digest_) return *digest_;
    const std::span<const std::uint64_t> all = words();
    std::uint64_t sum = all.size() % 2 != 0 ? all.back() : 0;
    std::uint64_t salt = 0xE7037ED1A0B428DB;
    for (std::size_t i = 0; i + 1 < all.size(); i += 2, salt += 0x9E3779B97F4A7C15) {
      const absl::uint128 product = absl::uint128{all[i] ^ salt} * (all[i + 1] ^ 0xD1342543DE82EF95);
      sum += absl::Uint128High64(product) ^ absl::Uint128Low64(product);
    }
    return digest_.emplace(sum);
  }

  [[gnu::always_inline]] void Write(FactKind kind, const void* place, std::uint64_t value) {
    WriteAtOffset(kind, OffsetOf(place), value);
  }

  [[gnu::always_inline]] void WriteAtOffset(FactKind kind, std::ptrdiff_t offset, std::uint64_t value) {
    if (end_ - next_ < 2 && !MakeRoom(2)) [[unlikely]]
      return;
    std::uint64_t* const at = next_;
    next_ += 2;
    at[0] = Fact::Head(kind, offset);
    at[1] = value;
  }

  void WriteBytes(const void* place, std::size_t size) {
    const std::size_t words = size / 8 + (size % 8 != 0 ? 1 : 0);
    if (static_cast<std::size_t>(end_ - next_) < words + 2 && !MakeRoom(words + 2)) return;
    Write(FactKind::kBytes, place, size);
    next_[words - 1] = 0;
    std::memcpy(next_, place, size);
    next_ += words;
  }

  void Fail(WalkFault fault) {
    if (fault_ == WalkFault::kNone) fault_ = fault;
  }

  [[nodiscard]] std::ptrdiff_t OffsetOf(const void* place) const {
    return static_cast<std::ptrdiff_t>(reinterpret_cast<std::uintptr_t>(place) -
                                       reinterpret_cast<std::uintptr_t>(current_.address));
  }

  /// These two describe the node whose members are being listed.
  [[nodiscard]] const Node& current() const { return current_; }
  [[nodiscard]] std::uint32_t current_number() const { return listed_; }

  [[nodiscard]] WalkFault fault() const { return fault_; }
  [[nodiscard]] std::span<const Node> nodes() const { return {nodes_.data(), node_count_}; }
  [[nodiscard]] std::span<const std::uint64_t> words() const { return {words_.data(), next_}; }
  [[nodiscard]] std::size_t capacity_bytes() const { return words_.size() * sizeof(std::uint64_t); }
  /// Growing again takes many times as long as a walk, so large buffers are worth keeping while large graphs come.
  [[nodiscard]] bool HasLatelyNeededItsRoom() const {
    return fault_ == WalkFault::kNone && small_walks_ < kMostSmallWalks;
  }

  WalkTrace trace;

 private:
  static constexpr std::uint32_t kMostSmallWalks = 64;
  static constexpr std::size_t kSlotsForANode = 4;  // A search then seldom needs a second step.

  /// One place in the table of shared nodes. It is empty unless it has the stamp of this walk.
  struct Slot {
    std::uint32_t stamp;
    std::uint32_t node;
  };

  [[nodiscard]] bool WasOf(const Node& root) const { return node_count_ != 0 && nodes_.front() == root; }

  [[gnu::always_inline]] Slot& SlotOf(const Node& node) {
    const std::size_t mask = kSlotsForANode * node_room_ - 1;
    std::size_t place = reinterpret_cast<std::uintptr_t>(node.address) * 0x9E3779B97F4A7C15 >> 32 & mask;
    while (slots_[place].stamp == stamp_ && nodes_[slots_[place].node] != node) place = (place + 1) & mask;
    return slots_[place];
  }

  /// Which nodes are shared must not depend on when the table grew, so only those that it had go back in.
  [[gnu::noinline]] void Grow() {
    const std::uint32_t room = std::max(2 * node_room_, 64U);
    nodes_.resize(room);
    const std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(kSlotsForANode * room));
    node_room_ = room;
    for (const Slot& slot : old) {
      if (slot.stamp == stamp_) SlotOf(nodes_[slot.node]) = slot;
    }
  }

  [[gnu::noinline]] bool MakeRoom(std::size_t more) {
    const std::size_t used = words().size();
    if (more > most_words_ - used) return Fail(WalkFault::kTooLarge), false;
    words_.resize(std::max(words_.size(), std::min(2 * (used + more) + 256, most_words_)));
    next_ = words_.data() + used;
    end_ = words_.data() + std::min(words_.size(), most_words_);
    return true;
  }

  std::uint64_t* next_ = nullptr;
  std::uint64_t* end_ = nullptr;
  Node current_{};
  std::vector<Node> nodes_;
  std::vector<Slot> slots_;
  std::vector<std::uint64_t> words_;
  std::uint32_t node_count_ = 0;
  std::uint32_t node_room_ = 0;
  std::uint32_t listed_ = 0;
  std::size_t most_words_ = 0;
  std::uint32_t stamp_ = 0;
  std::uint32_t small_walks_ = 0;  // This many in a row have used little of the room.
  WalkFault fault_ = WalkFault::kNone;
  bool is_whole_ = false;
  std::optional<std::uint64_t> digest_;
};

}  // namespace hotforge::detail
