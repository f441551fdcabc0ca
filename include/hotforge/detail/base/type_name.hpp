#pragma once

#include <algorithm>
#include <string_view>

namespace hotforge::detail {

/// Returns a template's one argument as the compiler prints it, given that template's `__PRETTY_FUNCTION__`.
constexpr std::string_view ArgumentIn(std::string_view signature) {
  signature.remove_prefix(signature.find(" = ") + 3);
  return signature.substr(0, std::min(signature.find(';'), signature.size() - 1));
}

template <class T>
constexpr std::string_view TypeName() {
  return ArgumentIn(__PRETTY_FUNCTION__);
}

}  // namespace hotforge::detail
