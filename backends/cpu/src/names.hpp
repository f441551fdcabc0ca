#pragma once

#include <string_view>

// Names inside modules and objects, shared with hotforge-embed.
namespace hotforge::cpu::detail {

inline constexpr std::string_view kEntryName = "hotforge_entry";
inline constexpr std::string_view kSlotsName = "hotforge_slots";
/// Followed by a parameter's number: a global that holds its constant.
inline constexpr std::string_view kConstantPrefix = "argument ";
/// On a definition that the host also has, under the same name.
inline constexpr std::string_view kHostHasItAttribute = "hotforge-host-has-it";
/// On a call into libm that any compiler would fold, and so the host's did.
inline constexpr std::string_view kFoldableCallAttribute = "hotforge-foldable";

}  // namespace hotforge::cpu::detail
