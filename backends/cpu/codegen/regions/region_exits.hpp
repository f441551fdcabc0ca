#pragma once

#include "body.hpp"

namespace hotforge::cpu::detail::regions {

/// Writes a region's exits. Each is one call, which passes the live values to a function for its block. That function
/// puts them in their slots and resumes the stepper. So the region has no stores for its exits, and no room for slots.
/// Only the compiling thread uses this class.
class RegionExits {
 public:
  explicit RegionExits(const Body& body) : body_(body) {}

  /// Ends the builder's block, in the adapter, with an exit to the start of `block`.
  void Write(llvm::IRBuilder<>& builder, const llvm::BasicBlock& block, llvm::ArrayRef<llvm::Value*> inputs,
             llvm::Value* tally);

 private:
  llvm::Function& FunctionFor(const llvm::BasicBlock& block);

  const Body& body_;
  llvm::DenseMap<const llvm::BasicBlock*, llvm::Function*> functions_;
};

}  // namespace hotforge::cpu::detail::regions
