#pragma once

#include <cerrno>
#include <hotforge/detail/host/floating_point.hpp>

namespace hotforge::detail {

/// Puts `errno` back at the end of the scope. It is never inlined, since a fiber's thread can change within one
/// function, and a compiler would keep the first thread's address.
class KeptErrno {
 public:
  [[gnu::noinline]] KeptErrno() : before_(errno) {}
  KeptErrno(const KeptErrno&) = delete;
  KeptErrno& operator=(const KeptErrno&) = delete;
  [[gnu::noinline]] ~KeptErrno() { errno = before_; }

 private:
  int before_;
};

/// Hides the cache's own work from a caller, who must see only what the function would have changed. It keeps `errno`
/// and the floating-point flags until the end of the scope. That takes about 100 ns, so the code on the path of every
/// call uses no floating point, and needs none of this.
class KeptCallerState {
  KeptErrno errno_;
  DefaultFloatingPoint floating_point_;
};

}  // namespace hotforge::detail
