#pragma once

#include <llvm/IR/Function.h>

// A record cannot hold every address. For the rest, these add a small private function to the host's module.
namespace hotforge::plugin {

/// Adds a function that returns the address of a thread-local.
llvm::Function* AddAccessor(llvm::GlobalValue& value);

/// Says whether a function of the dynamic loader looks at its return address, to see which shared object is asking.
bool DependsOnItsCaller(const llvm::GlobalValue& value);

/// Adds a function that calls another with its own arguments, so that the call comes from the host's code.
llvm::Function* AddForwarder(llvm::Function& callee);

}  // namespace hotforge::plugin
