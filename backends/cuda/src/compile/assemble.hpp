#pragma once

#include <string>
#include <vector>

#include "nvrtc.hpp"

namespace hotforge::cuda::detail {

/// Returns an input from which NVRTC makes the cubin of `ptx`, which has no header. That needs no driver, so a store
/// can be filled offline. Any thread may call it.
///
/// NVRTC takes only C++, but copies inline assembly to its PTX as it is. So the text goes into an empty kernel, after a
/// brace that ends the kernel.
NvrtcInput InputToAssemble(const std::string& ptx, std::vector<std::string> flags);

}  // namespace hotforge::cuda::detail
