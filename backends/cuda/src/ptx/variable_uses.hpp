#pragma once

#include <map>

#include "driver/compiled.hpp"
#include "ptx_module.hpp"

// Any thread may call these.
namespace hotforge::cuda::detail {

/// Says how the module uses each variable that its functions can reach.
///
/// PTX does not say which variables are `const`. So this follows each address through the registers of a function,
/// whatever the order of its instructions. A variable whose address goes anywhere else may be written.
std::map<const PtxItem*, Variable::Use> UsesOfVariables(const PtxModule& module);

/// Says whether the compiler has made this variable for itself, as for a string, or for `hotforge::argN`.
bool IsGenerated(const PtxItem& variable);

/// NVRTC removes the loads of a static local that no code stores to, and the stores of one that no code loads. So such
/// a variable can be shared only if constants remove none of its uses.
bool WritesStaticLocal(const PtxModule& module);

}  // namespace hotforge::cuda::detail
