#pragma once

#include <llvm/Support/raw_ostream.h>

#include <vector>

#include "extract.hpp"

namespace hotforge::embed {

/// Writes C++ that defines each kernel's image, and takes the addresses of what the kernels need from the host.
void WriteSource(const std::vector<Kernel>& kernels, llvm::raw_ostream& out);

}  // namespace hotforge::embed
