#pragma once

#include <string_view>

// The runtime, the code generator and the tools agree on these names inside modules and objects.
namespace hotforge::cpu::detail {

inline constexpr std::string_view kEntryName = "hotforge_entry";
/// After the symbol of a kernel's image, this names its EmbeddedKernel.
inline constexpr std::string_view kEmbeddedSuffix = ".embedded";
/// Compiled code imports the address of a lambda's object under this name.
inline constexpr std::string_view kCallableName = "hotforge_callable";
/// With a parameter's number after it, this names the global that holds that parameter's constant.
inline constexpr std::string_view kConstantPrefix = "argument ";
/// This attribute marks a definition that the host also has, under the same name.
inline constexpr std::string_view kHostHasItAttribute = "hotforge-host-has-it";
/// This attribute marks a call into libm that any compiler would fold, so that the host's compiler has too.
inline constexpr std::string_view kFoldableCallAttribute = "hotforge-foldable";

}  // namespace hotforge::cpu::detail
