#pragma once

#include <llvm/IR/IRBuilder.h>

#include <cstdint>
#include <optional>

#include "constant_memory.hpp"

// Residual code needs a node's run-time address to reach an unlisted member, or to pass the node on. Until the module
// has been simplified, the address is a *placeholder*: a pure call that LLVM may hoist out of any loop. The callee's
// name holds the node's number, and the argument is the address of the graph's root.
namespace hotforge::cpu::detail::specializer {

llvm::Value* CreateNodeAddress(llvm::IRBuilder<>& builder, std::uint32_t node, llvm::Value* root);

/// Returns the node of a placeholder, and nothing for any other call.
std::optional<std::uint32_t> NodeWhoseAddressIs(const llvm::CallBase& call);

/// Replaces each placeholder by loads of the pointers that lead from the root to the node.
void LoadNodeAddresses(llvm::Module& module, const ConstantMemory& memory);

}  // namespace hotforge::cpu::detail::specializer
