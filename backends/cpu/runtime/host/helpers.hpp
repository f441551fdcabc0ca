#pragma once

#include <string_view>

// A helper is a function that the code generator calls where the processor has no instruction, such as `memset`, `fmod`
// or `__divti3`. The host need not have used it, so it may be in no table of the host's. These are thread-safe.
namespace hotforge::cpu::detail {

/// Looks up the helpers of the C, math and compiler libraries ahead of need. A build can then find them while another
/// thread holds the dynamic loader's lock.
void FindCommonHelpers();

/// Returns one of those, or null. It takes no lock.
const void* CommonHelper(std::string_view name);

/// Returns a helper that the process may lack, or null. It may load libatomic.
const void* RareHelper(std::string_view name);

}  // namespace hotforge::cpu::detail
