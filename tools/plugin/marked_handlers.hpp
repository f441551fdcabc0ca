#pragma once

#include <memory>
#include <vector>

#include "loops.hpp"

namespace hotforge::plugin {

/// Takes an interpreter whose *handlers* pass control by tail calls. They are the functions of the module that have the
/// type of `marker`'s function, and make such a call. The marker says only which parameter is the program counter.
///
/// In the body, each tail call is a marker, and then a jump to the copy of the callee. So the frame holds a callee and
/// its arguments, and the host goes on by making that call. It returns null if the function is no such handler, and
/// otherwise removes the markers of all the handlers.
std::unique_ptr<MarkedInterpreter> TakeHandlers(llvm::CallInst& marker);

}  // namespace hotforge::plugin
