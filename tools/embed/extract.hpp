#pragma once

#include <llvm/Support/Error.h>

#include <string>
#include <vector>

namespace hotforge::embed {

/// A function or variable of the host that a kernel refers to.
struct Symbol {
  std::string name;
  bool is_function = false;
};

/// One kernel's bitcode, and what the generated source must say about it.
struct Kernel {
  std::string image_symbol;  // `FromKernel` refers to this name.
  std::string bitcode;
  std::vector<Symbol> host_symbols;
  std::size_t openmp_lock_bytes = 0;  // It is 0 if the kernel's file does not use OpenMP's locks.
};

/// Makes a module for each kernel in a bitcode file, with only what that kernel reaches.
llvm::Expected<std::vector<Kernel>> ExtractKernels(const std::string& bitcode_path);

}  // namespace hotforge::embed
