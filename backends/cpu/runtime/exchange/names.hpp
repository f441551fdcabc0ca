#pragma once

#include <string_view>

// The runtime, the code generator and the tools agree on these names inside modules and objects.
namespace hotforge::cpu::detail {

/// This names the adapter, which is the one function that a compile exports. Debuggers and profilers show the name.
inline constexpr std::string_view kAdapterName = "hotforge_entry";
/// Compiled code imports the address of a lambda's object under this name.
inline constexpr std::string_view kCallableName = "hotforge_callable";
/// With a parameter's number after it, this names the global that holds that parameter's constant.
inline constexpr std::string_view kConstantPrefix = "argument ";

}  // namespace hotforge::cpu::detail
