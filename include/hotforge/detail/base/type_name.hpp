#pragma once

#include <algorithm>
#include <string>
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

/// Returns a function's name as its author wrote it.
template <auto Function>
std::string NameOf() {
  const std::string_view text = ArgumentIn(__PRETTY_FUNCTION__);
  return std::string(text.substr(text.starts_with('&') ? 1 : 0));
}

}  // namespace hotforge::detail
