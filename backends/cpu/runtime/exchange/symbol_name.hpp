#pragma once

#include <boost/core/demangle.hpp>
#include <hotforge/detail/base/text.hpp>
#include <string>
#include <string_view>

namespace hotforge::cpu::detail {

/// Returns a symbol as its author wrote it, in quotes.
inline std::string ReadableName(std::string_view symbol) {
  // Any other name would be taken for that of a type, so that "f" became "float".
  const std::string name =
      symbol.starts_with("_Z") ? boost::core::demangle(std::string(symbol).c_str()) : std::string(symbol);
  return '\'' + hotforge::detail::Escaped(name) + '\'';
}

}  // namespace hotforge::cpu::detail
