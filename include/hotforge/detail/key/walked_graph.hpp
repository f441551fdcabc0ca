#pragma once

#include <array>
#include <atomic>
#include <boost/core/demangle.hpp>
#include <cstddef>
#include <cstdint>
#include <hotforge/constants.hpp>
#include <hotforge/detail/base/cache_line.hpp>
#include <hotforge/detail/graph/graph_notes.hpp>
#include <hotforge/detail/host/thread.hpp>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <type_traits>

namespace hotforge::detail {

/// Keeps GraphWalks between calls, so that a hit need not allocate. It is thread-safe, and takes no lock.
class __attribute__((visibility("hidden"))) WalkPool {
 public:
  constexpr WalkPool() = default;
  WalkPool(const WalkPool&) = delete;
  WalkPool& operator=(const WalkPool&) = delete;
  ~WalkPool() {
    for (Shelf& shelf : shelves_) {
      for (std::atomic<GraphWalk*>& place : shelf.places) delete place.exchange(nullptr);
    }
  }

  GraphWalk* Take() {
    for (std::atomic<GraphWalk*>& place : OwnShelf().places) {
      if (place.load(std::memory_order_relaxed) == nullptr) continue;
      if (GraphWalk* walk = place.exchange(nullptr, std::memory_order_acquire)) return walk;
    }
    return new GraphWalk();
  }

  void Give(GraphWalk* walk) {
    for (std::atomic<GraphWalk*>& place : OwnShelf().places) {
      GraphWalk* empty = nullptr;
      if (walk->capacity_bytes() > kAlwaysKeptBytes && !walk->HasLatelyNeededItsRoom()) break;
      if (place.compare_exchange_strong(empty, walk, std::memory_order_release, std::memory_order_relaxed)) return;
    }
    delete walk;
  }

 private:
  static constexpr std::size_t kAlwaysKeptBytes = 1 << 20;

  /// Threads mostly have a shelf each. It has several places, since a call may have several graphs.
  struct alignas(kCacheLine) Shelf {
    std::array<std::atomic<GraphWalk*>, 8> places{};
  };

  Shelf& OwnShelf() { return shelves_[ThisThread() * 0x9E3779B97F4A7C15 >> 58]; }

  std::array<Shelf, 64> shelves_{};
};

/// It is a template so that only a program with a graph has one.
template <class = void>
[[gnu::visibility("hidden")]] inline WalkPool walk_pool;

/// A span is passed to compiled code as these two members.
template <class T>
struct SpanRoot {
  const T* data;
  std::size_t size;

  friend void HotforgeConstants(Constants& keep, const SpanRoot& root) {
    keep.Array(root.data, root.size);
    keep(root.size);
  }
};

/// Holds the facts of one argument's graph. The first node is what compiled code gets a pointer to. It is a local
/// variable of one call, and the argument must outlive it.
class WalkedGraph {
 public:
  template <class T>
  WalkedGraph(const T& argument, std::size_t most_bytes) : walk_(walk_pool<std::void_t<T>>.Take(), &GiveBack<T>) {
    if constexpr (kIsSpan<T>) {
      const SpanRoot<typename T::value_type> root{argument.data(), argument.size()};
      MemberFacts::Walk(*walk_, &root, most_bytes);
    } else if constexpr (std::is_pointer_v<T>) {
      MemberFacts::Walk(*walk_, argument, most_bytes);
    } else {
      MemberFacts::Walk(*walk_, std::addressof(argument), most_bytes);
    }
  }

  [[nodiscard]] std::span<const std::uint64_t> words() const { return walk_->words(); }
  [[nodiscard]] std::span<const GraphWalk::Node> nodes() const { return walk_->nodes(); }
  [[nodiscard]] WalkFault fault() const { return walk_->fault(); }

  [[nodiscard]] GraphNotes Notes() const {
    GraphNotes notes;
    std::map<const char*, std::uint32_t> numbers;
    for (const GraphWalk::Node& node : walk_->nodes()) {
      const auto [name, is_mangled] = node.type->name(node.count != 0 ? node.address : nullptr);
      const auto [listed, added] = numbers.try_emplace(name.data(), notes.type_names.size());
      // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): a mangled name has a NUL after it.
      if (added) notes.type_names.push_back(is_mangled ? boost::core::demangle(name.data()) : std::string(name));
      notes.type_of_node.push_back(listed->second);
      notes.element_bytes.push_back(node.count > 1 ? static_cast<std::uint32_t>(node.type->bytes) : 0);
    }
    return notes;
  }

 private:
  template <class T>
  static void GiveBack(GraphWalk* walk) {
    walk_pool<std::void_t<T>>.Give(walk);
  }

  std::unique_ptr<GraphWalk, void (*)(GraphWalk*)> walk_;
};

}  // namespace hotforge::detail
