#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "driver/compiled.hpp"
#include "ptx_module.hpp"

// Any thread may call these.
namespace hotforge::cuda::detail {

/// Returns the directives between a kernel's parameters and its body, such as `.maxntid`. Each has three numbers, which
/// are 1 where it gives none.
std::map<std::string_view, Dim3> DirectivesOf(const PtxItem& kernel);

/// Fails if the module does not define that kernel.
absl::StatusOr<KernelNeeds> NeedsOf(const PtxModule& module, const std::string& kernel);

}  // namespace hotforge::cuda::detail
