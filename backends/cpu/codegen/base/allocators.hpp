#pragma once

#include <llvm/ADT/STLExtras.h>
#include <llvm/IR/Function.h>

#include <array>

namespace hotforge::cpu::detail {

/// Says whether this is one of the functions that allocate or free, and that LLVM knows by name. A program may define
/// them itself. LLVM still takes a block to be a new object with nothing in front of it, so it must not see their code.
inline bool IsLibraryAllocator(const llvm::Value& callee) {
  static constexpr std::array<llvm::StringRef, 10> kOfC{"malloc",  "calloc",      "realloc", "aligned_alloc",
                                                        "free",    "memalign",    "valloc",  "strdup",
                                                        "strndup", "reallocarray"};
  static constexpr std::array<llvm::StringRef, 6> kOperators{"_Znwm",   "_Znam",  "_ZdlPvm",
                                                             "_ZdaPvm", "_ZdlPv", "_ZdaPv"};
  if (!llvm::isa<llvm::Function>(callee)) return false;
  llvm::StringRef name = callee.getName();
  name.consume_back("RKSt9nothrow_t");
  name.consume_back("St11align_val_t");
  return llvm::is_contained(kOfC, name) || llvm::is_contained(kOperators, name);
}

}  // namespace hotforge::cpu::detail
