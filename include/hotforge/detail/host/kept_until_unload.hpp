#pragma once

#include <atomic>
#include <hotforge/detail/host/dynamic_loader.hpp>
#include <memory>
#include <utility>

namespace hotforge::detail {

/// Owns the objects that one executable or shared object makes at their first use. It destroys them, the newest first,
/// only when that shared object is closed. At exit they stay, since other threads and destructors may still use them.
///
/// It is thread-safe, and takes no lock, so it works in a library's initializer and after a fork.
class __attribute__((visibility("hidden"))) KeptUntilUnload {
 public:
  constexpr KeptUntilUnload() = default;
  KeptUntilUnload(const KeptUntilUnload&) = delete;
  KeptUntilUnload& operator=(const KeptUntilUnload&) = delete;

  ~KeptUntilUnload() {
    if (newest_.load() == nullptr || IsInExecutable() || IsInsideExit()) return;
    for (const Kept* kept = newest_.exchange(nullptr); kept != nullptr;) {
      kept->destroy(kept->place);
      delete std::exchange(kept, kept->older);
    }
  }

  /// Puts `made` in `place` and returns true, unless another thread has filled that place first.
  template <std::destructible T>
  bool Offer(std::atomic<T*>& place, std::unique_ptr<T> made) {
    T* earlier = nullptr;
    if (!place.compare_exchange_strong(earlier, made.get())) return false;
    static_cast<void>(made.release());  // NOLINT(bugprone-unused-return-value): `place` owns it now.
    const auto destroy = [](void* filled) { delete static_cast<std::atomic<T*>*>(filled)->exchange(nullptr); };
    auto* kept = new Kept{destroy, &place, newest_.load()};
    while (!newest_.compare_exchange_weak(kept->older, kept)) {
    }
    return true;
  }

 private:
  /// One node of the list.
  struct Kept {
    void (*destroy)(void* place);
    void* place;
    const Kept* older;
  };

  std::atomic<const Kept*> newest_{nullptr};
};

// It is destroyed after the user's statics, whose destructors may call programs.
[[gnu::visibility("hidden"), gnu::init_priority(103)]] inline KeptUntilUnload kept_until_unload;

}  // namespace hotforge::detail
