#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/IR/Instructions.h>
#include <llvm/Support/ModRef.h>

#include <utility>

// These functions rewrite the few things in a snapshot that would work only in the host's own object.
namespace hotforge::plugin {

/// The host's address for a label, and the block that stands for it in the copy.
using Label = std::pair<llvm::Constant*, llvm::BasicBlock*>;

/// Replaces a computed `goto` by comparisons with the host's labels. Tables and bytecode are shared with the host, so
/// they hold its labels and not the copy's.
///
/// It compares distances from the first label. Those become numbers at run time, and LLVM then makes a switch.
void JumpByComparing(llvm::IndirectBrInst& jump, llvm::ArrayRef<Label> labels);

/// Returns the effect of taking a thread-local's address. LLVM assumes none, but a fiber may move to another thread in
/// any call that the compiler cannot see into. With this effect, the address can still leave a loop that has no such
/// call.
llvm::MemoryEffects ReadsThread();

/// Replaces each use of a thread-local by a call of a new function, which is to return its address. Code that is loaded
/// later has no other way to reach the host's thread-locals.
llvm::Function& UseAccessor(llvm::GlobalVariable& variable);

/// Removes annotations, and takes each test of an object's type to have passed. Only the linker can evaluate those.
void DropBuildTimeCalls(llvm::Function& function);

}  // namespace hotforge::plugin
