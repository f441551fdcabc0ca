#pragma once

#include <cfenv>

namespace hotforge::detail {

/// Gives the calling thread the default floating-point environment until the end of the scope: it rounds to nearest,
/// keeps denormals, and traps nothing. Then it puts back the earlier modes and exception flags.
///
/// Compilers fold constants with the processor's own arithmetic, so without this the caller's modes would end up in
/// code that others run.
class DefaultFloatingPoint {
 public:
  DefaultFloatingPoint() {
    std::fegetenv(&before_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatingPoint(const DefaultFloatingPoint&) = delete;
  DefaultFloatingPoint& operator=(const DefaultFloatingPoint&) = delete;
  ~DefaultFloatingPoint() { std::fesetenv(&before_); }

 private:
  std::fenv_t before_{};
};

}  // namespace hotforge::detail
