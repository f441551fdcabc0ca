#pragma once

#include <concepts>
#include <hotforge/detail/base/never_freed.hpp>
#include <hotforge/detail/host/fork_safe_mutex.hpp>

namespace hotforge::cuda::detail {

struct AllCompiles {};

/// Returns the lock for what compiles share. A forked child finds it free. Make no system call that can wait under it.
inline hotforge::detail::Mutex& CompilesMutex() { return hotforge::detail::ForkSafeMutex<AllCompiles>(); }

/// Gives access to the process's one `T`, and holds that lock meanwhile. It is a local variable.
template <std::default_initializable T>
class SharedState {
 public:
  T& operator*() const {
    static T* value = nullptr;
    if (value == nullptr) value = hotforge::detail::NeverFreed(new T());
    return *value;
  }
  T* operator->() const { return &**this; }

 private:
  hotforge::detail::Locked lock_{CompilesMutex()};
};

}  // namespace hotforge::cuda::detail
