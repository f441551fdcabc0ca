#pragma once

#include <llvm/IR/Function.h>

#include "exchange/request.hpp"

namespace hotforge::cpu::detail {

/// Replaces a kernel's adapter by one that has the table of slots as a constant, and returns the new function.
llvm::Function& BindSlots(llvm::Function& adapter, const Request& request);

}  // namespace hotforge::cpu::detail
