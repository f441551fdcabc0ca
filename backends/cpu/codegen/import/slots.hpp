#pragma once

#include <llvm/IR/IRBuilder.h>

#include "exchange/request.hpp"

namespace hotforge::cpu::detail {

/// Replaces a kernel's adapter by one that has the table of slots as a constant, and returns the new function.
llvm::Function& BindSlots(llvm::Function& adapter, const Request& request);

/// Ends the builder's block, which is in such an adapter, with a call of the host's own adapter. That has no slot
/// filled.
void CallHostAdapter(llvm::IRBuilder<>& builder, const Request& request);

}  // namespace hotforge::cpu::detail
