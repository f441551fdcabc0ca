#pragma once

#include <llvm/IR/IRBuilder.h>

#include <cstdint>
#include <optional>

#include "constant_memory.hpp"

// Code needs a node's real address to reach a member that is not listed, or to hand the node on. Until the module has
// been simplified, it gets that from a call which LLVM may move or merge freely, so the address leaves any loop. The
// call takes the node's number and the address of its graph's root.
namespace hotforge::cpu::detail::specializer {

llvm::Value* CreateNodeAddress(llvm::IRBuilder<>& builder, std::uint32_t node, llvm::Value* root);

/// Returns nothing for any other call.
std::optional<std::uint32_t> NodeWhoseAddressIs(const llvm::CallBase& call);

/// Replaces each such call by loads of the pointers that lead from the root to the node.
void LoadNodeAddresses(llvm::Module& module, const ConstantMemory& memory);

}  // namespace hotforge::cpu::detail::specializer
