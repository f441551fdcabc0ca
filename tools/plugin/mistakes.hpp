#pragma once

#include <llvm/IR/Module.h>

#include "select.hpp"

// This is all that the plugin knows of Hotforge's own headers. It does nothing to a file with no kernel.
namespace hotforge::plugin {

/// Reports an error to Clang if the file's kernels could never be compiled.
void ReportMistakes(llvm::Module& module, const Selection& selection);

}  // namespace hotforge::plugin
