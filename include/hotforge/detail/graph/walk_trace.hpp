#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace hotforge::detail {

/// Lists all that the hooks gave in one walk, as they gave it: by address, and before any of it became a fact.
///
/// A graph is usually the one that was walked last. So the next walk first *replays* the last: it runs the hook of each
/// known node, and only compares. If nothing differs, the facts are the same. A node's hook runs only once a pointer to
/// that node has been seen again, so a replay reads nothing that has been freed.
class WalkTrace {
 public:
  /// One thing that a hook gave. Each kind of member has its own `what`, which is never 0.
  struct Step {
    const void* place;
    std::uint64_t value;
    std::uintptr_t what;
  };

  /// Tracing slows a walk, so it is worth it only for a graph that has come before.
  void Start(bool is_on) {
    is_on_ = is_on;
    size_ = 0;
  }
  [[nodiscard]] bool is_on() const { return is_on_; }

  [[gnu::always_inline]] void Add(const void* place, std::uint64_t value, std::uintptr_t what) {
    if (!is_on_) return;
    if (size_ == steps_.size()) [[unlikely]]
      Grow();
    steps_[size_++] = {place, value, what};
  }

  /// This step follows each node's. No hook can give it, so a replay never passes the end.
  void EndNode() { Add(nullptr, 0, 0); }

  [[nodiscard]] const Step* first() const { return steps_.data(); }

 private:
  [[gnu::noinline]] void Grow() { steps_.resize(2 * steps_.size() + 64); }

  std::vector<Step> steps_;
  std::size_t size_ = 0;
  bool is_on_ = false;
};

}  // namespace hotforge::detail
