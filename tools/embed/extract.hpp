#pragma once

#include <llvm/Support/Error.h>

#include <string>
#include <vector>

namespace hotforge::embed {

struct Symbol {
  std::string name;
  bool is_function = false;
};

struct Kernel {
  std::string image_symbol;  // What `FromKernel` refers to.
  std::string bitcode;
  std::vector<Symbol> host_symbols;
};

/// Makes a module for each kernel in a bitcode file, with only what that kernel reaches.
llvm::Expected<std::vector<Kernel>> ExtractKernels(const std::string& bitcode_path);

}  // namespace hotforge::embed
