#pragma once

#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

// A call into another unit makes the host's compiler read memory again, and programs wait on plain variables that way:
//
//     while (!IsCancelled()) Relax();
//
// With both calls inlined, LLVM would read the flag once, or remove the loop. So a loop that may be *waiting* for
// another thread or a signal handler gets a *barrier*, which is empty assembly that clobbers memory. A loop may be
// waiting if
//
// - it leaves on a condition that only a change in memory can change, and it does not store there itself;
// - it has no way out that could ever change; or
// - it has no counter, can go round without a store, and reads the same place each time.
//
// What a call reads is not known until it is inlined, so such a barrier is *tentative*, and is removed once the loop
// proves not to wait. A function that exists only to order memory gets lasting barriers. No barrier hinders constants,
// nor locals whose address does not escape. Only the compiling thread uses these functions.
namespace hotforge::cpu::detail {

/// Adds a lasting barrier. An `address` escapes there, so LLVM must assume that this and any later call use its memory.
llvm::CallInst& AddBarrierBefore(llvm::Instruction& place, llvm::Value* address = nullptr);

/// Says whether it is a barrier, or other assembly that does nothing.
bool IsBarrier(const llvm::Instruction& instruction);

/// Adds a tentative barrier to each loop that has a call and may be waiting. Adds lasting ones to both ends of a
/// function that accesses shared `volatile` memory, as a lock's release may, or that takes, does and returns nothing.
void AddBarriers(llvm::Function& function);

/// Removes the tentative barriers that are in no waiting loop, and says whether there were any.
bool RemoveNeedlessBarriers(llvm::Module& module);

}  // namespace hotforge::cpu::detail
