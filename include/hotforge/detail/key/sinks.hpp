#pragma once

#include <absl/numeric/int128.h>

#include <algorithm>
#include <bit>
#include <boost/container_hash/hash.hpp>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <hotforge/detail/graph/form.hpp>
#include <hotforge/detail/key/exit_watcher.hpp>
#include <hotforge/detail/key/key_format.hpp>
#include <hotforge/detail/key/walked_graph.hpp>
#include <map>
#include <memory>
#include <utility>
#include <vector>

// A sink receives the words of a call's key in order, and hashes, compares or records them. Only recording allocates.
// Each sink is a local variable of one call.
namespace hotforge::detail {

/// Says why a call's arguments make no valid key.
enum class KeyFault : std::uint8_t { kNone, kNegativeExtent, kTooLarge, kNoContents, kNotAMember };

template <class S>
concept WordSink = requires(S sink, Word word, const std::byte* bytes, std::size_t size, const WalkedGraph& graph) {
  sink.BeginParameter();
  sink.Add(word);
  sink.AddExtent(word);
  sink.AddImplied(word);  // Lookups skip the word, as when it follows from the declaration and the words before it.
  sink.AddBytes(bytes, size);
  sink.AddGraph(graph);
  { sink.room() } -> std::same_as<std::size_t>;
  { sink.TakeRoom(size, size) } -> std::same_as<bool>;  // If it is false, the caller skips these contents.
  sink.Refuse(KeyFault::kNone);
};

/// The base of the sinks that check a key. It keeps each parameter within the size limit, and remembers the first
/// fault.
class KeyCheck {
 public:
  explicit KeyCheck(std::size_t limit) : limit_(limit) {}

  void BeginParameter() { room_ = limit_; }

  bool TakeRoom(std::size_t count, std::size_t element_bytes) {
    std::size_t bytes = 0;
    if (__builtin_mul_overflow(count, element_bytes, &bytes) || bytes > room_) [[unlikely]] {
      Refuse(KeyFault::kTooLarge);
      room_ = 0;
      return false;
    }
    room_ -= bytes;
    return true;
  }

  void Refuse(KeyFault fault) {
    if (fault_ == KeyFault::kNone) fault_ = fault;
  }

  [[nodiscard]] std::size_t room() const { return room_; }
  [[nodiscard]] KeyFault fault() const { return fault_; }

 private:
  std::size_t limit_;
  std::size_t room_ = 0;
  KeyFault fault_ = KeyFault::kNone;
};

/// Computes the hash by which a key is looked up. The hash is never stored, so it may change between releases.
class HashSink : public KeyCheck {
 public:
  using KeyCheck::KeyCheck;

  // Words are mixed in pairs, by one multiplication each. The products are summed, so none waits for another, and each
  // has a salt of its own, so their order matters. For a fixed layout the compiler resolves the branch and the salts.
  [[gnu::always_inline]] void Add(Word word) {
    if (has_pending_) {
      sum_ += Fold(pending_, word);
      salt_ = salt_ * kSaltMultiplier + kSaltIncrement;
    }
    pending_ = word;
    has_pending_ = !has_pending_;
  }

  // Extents are small, so a weighted sum tells them apart in two instructions each. That would not do for floats, which
  // differ only in high bits.
  [[gnu::always_inline]] void AddExtent(Word extent) {
    extents_ = std::exchange(other_extents_, extents_ + extent * (weight_ >> 33 | 1));
    weight_ = weight_ * kSaltMultiplier + kSaltIncrement;
  }

  void AddImplied(Word /*word*/) {}

  void AddBytes(const std::byte* bytes, std::size_t size) {
    std::size_t seed = 0;
    for (; size >= sizeof(Word); bytes += sizeof(Word), size -= sizeof(Word)) {
      Word word = 0;
      std::memcpy(&word, bytes, sizeof word);
      boost::hash_combine(seed, word);
    }
    Word tail = 0;
    for (std::size_t i = 0; i < size; ++i) tail = tail << 8 | std::to_integer<Word>(bytes[i]);
    boost::hash_combine(seed, tail);
    Add(seed);
  }

  void AddGraph(const WalkedGraph& graph) { Add(graph.Digest()); }

  [[nodiscard, gnu::always_inline]] std::uint64_t Finish() const {
    return sum_ + Fold(extents_, other_extents_ + (has_pending_ ? pending_ * kSaltIncrement : 0));
  }

 private:
  static constexpr Word kSaltMultiplier = 0xD1342543DE82EF95;
  static constexpr Word kSaltIncrement = 0x9E3779B97F4A7C15;

  [[nodiscard, gnu::always_inline]] Word Fold(Word a, Word b) const {
    const absl::uint128 product = absl::uint128{a ^ salt_} * (b ^ std::rotl(salt_, 29));
    return absl::Uint128High64(product) ^ absl::Uint128Low64(product);
  }

  Word salt_ = 0xE7037ED1A0B428DB;
  Word sum_ = 0;
  Word weight_ = 0xA0761D6478BD642F;
  Word extents_ = 0;  // Extents go to two sums in turn, which halves the chain of additions.
  Word other_extents_ = 0;
  Word pending_ = 0;
  bool has_pending_ = false;
};

/// Compares a call's key with a recorded key, and reads no further once they differ.
class CompareSink {
 public:
  explicit CompareSink(const Word* key) : next_(key) {}

  void BeginParameter() {}
  [[gnu::always_inline]] void Add(Word word) { equal_ = equal_ && *next_++ == word; }
  [[gnu::always_inline]] void AddExtent(Word extent) { Add(extent); }
  [[gnu::always_inline]] void AddImplied(Word /*word*/) {
    if (equal_) ++next_;
  }
  void AddBytes(const std::byte* bytes, std::size_t size) {
    equal_ = equal_ && (size == 0 || std::memcmp(next_, bytes, size) == 0);
    if (equal_) next_ += WordsFor(size);
  }
  void AddGraph(const WalkedGraph& graph) { AddBytes(std::as_bytes(graph.words()).data(), graph.words().size_bytes()); }
  [[nodiscard]] std::size_t room() const { return equal_ ? SIZE_MAX : 0; }
  [[nodiscard]] bool TakeRoom(std::size_t /*count*/, std::size_t /*element_bytes*/) const { return equal_; }
  // No recorded key has a negative extent, so that fault shows as a difference anyway.
  void Refuse(KeyFault fault) { equal_ = equal_ && fault == KeyFault::kNegativeExtent; }

  [[nodiscard]] bool equal() const { return equal_; }

 private:
  const Word* next_;
  bool equal_ = true;
};

/// A key whose words have been copied, so that it outlives the call.
struct RecordedKey {
  std::vector<Word> words;
  std::vector<std::size_t> starts;           // Each is the index of a parameter's first word.
  std::uint64_t hash = 0;                    // It equals what a lookup of the same call computes.
  std::vector<Mask> pattern;                 // It says what a widened key leaves to run time. An exact key has none.
  std::map<std::size_t, GraphNotes> graphs;  // Each is under the index of its graph's header.
  bool is_distrusted = false;
  RunProfile profile;          // Only the key of a rebuild has one.
  std::shared_ptr<Form> form;  // A cache sets it if a parameter is `Stable`.
  std::shared_ptr<ExitWatcher> watcher;

  bool operator==(const RecordedKey& other) const { return words == other.words && starts == other.starts; }
};

/// Copies a call's key into a RecordedKey.
class RecordSink : public KeyCheck {
 public:
  using KeyCheck::KeyCheck;

  void BeginParameter() {
    KeyCheck::BeginParameter();
    if (fault() == KeyFault::kNone) key_.starts.push_back(key_.words.size());
  }
  void Add(Word word) { key_.words.push_back(word); }
  void AddExtent(Word extent) { Add(extent); }
  void AddImplied(Word word) { Add(word); }
  void AddBytes(const std::byte* bytes, std::size_t size) {
    // This goes word by word, because g++ 12 sees an overflow in a resize and a copy, and warns in users' builds.
    for (std::size_t done = 0; done < size; done += sizeof(Word)) {
      Word word = 0;
      std::memcpy(&word, bytes + done, std::min(size - done, sizeof word));
      Add(word);
    }
  }

  void AddGraph(const WalkedGraph& graph) {
    key_.graphs.emplace(key_.words.size() - 1, graph.Notes());
    key_.words.insert(key_.words.end(), graph.words().begin(), graph.words().end());
  }

  /// Returns the number of the parameter that is being recorded, or of the one at fault.
  [[nodiscard]] std::size_t parameter() const { return key_.starts.size() - 1; }

  RecordedKey Take(std::uint64_t hash) && {
    key_.hash = hash;
    key_.words.shrink_to_fit();
    return std::move(key_);
  }

 private:
  RecordedKey key_;
};

}  // namespace hotforge::detail
