#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>

#include "driver/compiled.hpp"
#include "ptx_module.hpp"

namespace hotforge::cuda::detail {

/// Reads the size, the alignment and the first value of a variable. `numbers` has each variable whose address that
/// value may hold. It returns nothing for a declaration of a form that NVRTC does not write. Any thread may call it.
std::optional<Variable> LayoutOf(const PtxItem& declaration, const std::map<std::string_view, std::uint32_t>& numbers);

}  // namespace hotforge::cuda::detail
