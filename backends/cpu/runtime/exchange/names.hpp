#pragma once

#include <cstdint>
#include <string_view>

// The runtime, the code generator and the tools agree on these names inside modules and objects.
namespace hotforge::cpu::detail {

/// This names the adapter, which is the one function that a compile exports. Debuggers and profilers show the name.
inline constexpr std::string_view kAdapterName = "hotforge_entry";
/// Compiled code imports the address of a lambda's object under this name.
inline constexpr std::string_view kCallableName = "hotforge_callable";
/// Under this name it imports the host's own adapter, which runs the kernel with nothing folded.
inline constexpr std::string_view kHostAdapterName = "hotforge_host_adapter";
/// In a snapshot of a file that has debug information, metadata of this kind names the member that a load reads.
inline constexpr std::string_view kMemberMetadata = "hotforge.member";
/// Under these names compiled code imports the function that a failed guard calls, and the Specialization to pass to
/// it.
inline constexpr std::string_view kOnExitName = "hotforge_on_exit";
inline constexpr std::string_view kSpecializationName = "hotforge_specialization";
/// Under this name it imports a table of the addresses among the facts, by rank.
inline constexpr std::string_view kAddressesName = "hotforge_addresses";
/// Under this name it imports `Options::guards_until_exit`.
inline constexpr std::string_view kGuardCountName = "hotforge_guards_until_exit";
/// Code that is over its budget imports its Sampler, and a byte that says whether that is active.
inline constexpr std::string_view kSamplerName = "hotforge_sampler";
inline constexpr std::string_view kIsSamplingName = "hotforge_is_sampling";
/// It passes this function the Sampler, and an array with the root of each parameter or 0. The result is one of the two
/// numbers below, or else the address of another adapter to run.
inline constexpr std::string_view kChooseCodeName = "hotforge_choose_code";
inline constexpr std::uintptr_t kRunOwnCode = 0;
inline constexpr std::uintptr_t kRunTwin = 1;
/// The twin passes this function the Sampler, and an address that it reads.
inline constexpr std::string_view kNoteReadName = "hotforge_note_read";

}  // namespace hotforge::cpu::detail
