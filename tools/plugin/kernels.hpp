#pragma once

#include <llvm/IR/Module.h>

#include "select.hpp"

// These functions are all that the plugin knows of Hotforge's own headers. They do nothing to a file with no kernel.
namespace hotforge::plugin {

/// Makes each kernel's image lead to what hotforge-embed wrote for that kernel, if that is linked in. A project that
/// uses the tool then behaves as before when the drivers build it, whichever image the linker keeps.
void PreferEmbeddedKernels(llvm::Module& module);

/// Reports an error to Clang if the file's kernels could never be compiled.
void ReportMistakes(llvm::Module& module, const Selection& selection);

}  // namespace hotforge::plugin
