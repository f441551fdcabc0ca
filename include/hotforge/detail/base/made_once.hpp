#pragma once

#include <atomic>
#include <concepts>
#include <hotforge/detail/base/never_freed.hpp>
#include <memory>

namespace hotforge::detail {

/// Holds a value that is made at first use and never destroyed. Declare it as a static. It is thread-safe.
///
/// Unlike a static with an initializer, it takes no lock: threads that race each make a value, and one is kept. Use it
/// where making the value calls `dlopen` or `dlsym`. A thread could otherwise hold the static's lock and wait for the
/// dynamic loader's, while a library's initializer held the loader's and waited for the static's.
template <class T>
class MadeOnce {
 public:
  template <std::invocable Make>
  const T& Get(const Make& make) {
    const T* kept = value_.load();
    if (kept != nullptr) return *kept;
    auto made = std::make_unique<const T>(make());
    return value_.compare_exchange_strong(kept, made.get()) ? *NeverFreed(made.release()) : *kept;
  }

 private:
  std::atomic<const T*> value_{nullptr};
};

}  // namespace hotforge::detail
