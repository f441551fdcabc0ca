#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "ptx_module.hpp"

namespace hotforge::cuda::detail {

/// Returns the module's text from its first item on, with the table that shared_variables.hpp shows. `imports` has each
/// variable's place in that table. Only the variables in `kept` stay. The sections for a debugger go too, since they
/// mention the others. Any thread may call it.
std::string WithImports(const PtxModule& module, const std::map<std::string_view, std::uint32_t>& imports,
                        const std::set<const PtxItem*>& kept);

}  // namespace hotforge::cuda::detail
