#pragma once

#include <llvm/ADT/StringRef.h>
#include <llvm/Demangle/Demangle.h>

#include <hotforge/detail/text.hpp>
#include <string>

namespace hotforge::cpu::detail {

/// A symbol as its author wrote it, in quotes.
inline std::string ReadableName(llvm::StringRef symbol) {
  return '\'' + hotforge::detail::Escaped(llvm::demangle(symbol)) + '\'';
}

}  // namespace hotforge::cpu::detail
