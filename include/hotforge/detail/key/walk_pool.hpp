#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <hotforge/detail/base/cache_line.hpp>
#include <hotforge/detail/graph/graph_walk.hpp>
#include <hotforge/detail/host/thread.hpp>

namespace hotforge::detail {

/// Keeps GraphWalks between calls, so that a hit need not allocate, and can replay its graph's last walk. It is
/// thread-safe, and takes no lock.
class __attribute__((visibility("hidden"))) WalkPool {
 public:
  constexpr WalkPool() = default;
  WalkPool(const WalkPool&) = delete;
  WalkPool& operator=(const WalkPool&) = delete;
  ~WalkPool() {
    for (Shelf& shelf : shelves_) {
      for (Place& place : shelf.places) delete place.walk.exchange(nullptr);
    }
  }

  /// `root` is any number but 0 that tells graphs apart. It only chooses the walk.
  GraphWalk* Take(std::uintptr_t root) {
    auto& [places, turn] = OwnShelf();
    Place* best = nullptr;
    for (int best_fit = 0; Place & place : places) {
      if (const int fit = place.FitFor(root); fit > best_fit) best = &place, best_fit = fit;
    }
    if (GraphWalk* walk = best != nullptr ? best->Take() : nullptr) return walk;
    // Places come into use from the front, and a new graph takes another's walk only once all are, each in turn.
    if (places.back().root.load(std::memory_order_relaxed) == 0) return new GraphWalk();
    for (std::size_t i = 0; i < places.size(); ++i) {
      if (GraphWalk* walk = places[turn.fetch_add(1, std::memory_order_relaxed) % places.size()].Take()) return walk;
    }
    return new GraphWalk();
  }

  void Give(GraphWalk* walk, std::uintptr_t root) {
    const bool is_large = walk->capacity_bytes() > kAlwaysKeptBytes;
    for (Place& place : OwnShelf().places) {
      GraphWalk* empty = nullptr;
      if (is_large && !walk->HasLatelyNeededItsRoom()) break;
      if (place.walk.load(std::memory_order_relaxed) == nullptr &&
          place.walk.compare_exchange_strong(empty, walk, std::memory_order_release, std::memory_order_relaxed)) {
        place.root.store(root, std::memory_order_relaxed);
        return place.is_large.store(is_large, std::memory_order_relaxed);
      }
    }
    delete walk;
  }

 private:
  static constexpr std::size_t kAlwaysKeptBytes = 1 << 18;
  static constexpr std::uint64_t kMultiplier = 0x9E3779B97F4A7C15;

  struct Place {
    /// A large walk serves any graph, so that there are few, and so that it notices when large graphs stop coming.
    [[nodiscard]] int FitFor(std::uintptr_t wanted) const {
      if (walk.load(std::memory_order_relaxed) == nullptr) return 0;
      return (is_large.load(std::memory_order_relaxed) ? 2 : 0) +
             (root.load(std::memory_order_relaxed) == wanted ? 1 : 0);
    }
    GraphWalk* Take() {
      return walk.load(std::memory_order_relaxed) != nullptr ? walk.exchange(nullptr, std::memory_order_acquire)
                                                             : nullptr;
    }

    std::atomic<std::uintptr_t> root{0};
    std::atomic<GraphWalk*> walk{nullptr};
    std::atomic<bool> is_large{false};
  };

  /// Threads mostly have a shelf each. It has several places, since a thread may use several graphs in turn.
  struct alignas(kCacheLine) Shelf {
    std::array<Place, 8> places{};
    std::atomic<std::size_t> turn{0};
  };

  Shelf& OwnShelf() { return shelves_[ThisThread() * kMultiplier >> 58]; }

  std::array<Shelf, 64> shelves_{};
};

/// It is a template so that only a program with a graph has one.
template <class = void>
[[gnu::visibility("hidden")]] inline WalkPool walk_pool;

}  // namespace hotforge::detail
