#pragma once

#include <llvm/IR/Module.h>

#include <cstdint>

// Two files may define one inline function differently, as under different macros. A call that the host has not inlined
// goes to whichever the linker kept, and so must compiled code's. Optimized bodies differ anyway, so the bodies are
// digested as Clang wrote them.
namespace hotforge::plugin {

/// Notes a digest on each inline function. Call it before any optimization.
void DigestInlineSources(llvm::Module& module);

/// Returns that digest, or 0 if there is none.
std::uint32_t DigestOfSource(const llvm::Function& function);

}  // namespace hotforge::plugin
