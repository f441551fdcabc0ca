#pragma once

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

namespace hotforge::tools {

/// A list has words with a space between them. One that ends in * stands for all that start that way.
inline bool IsIn(llvm::StringRef list, llvm::StringRef word) {
  return llvm::any_of(llvm::split(list, ' '), [word](llvm::StringRef pattern) {
    return pattern.consume_back("*") ? word.starts_with(pattern) : word == pattern;
  });
}

}  // namespace hotforge::tools
