#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "lowered.hpp"

// NVRTC uses the read-only cache only for a pointer that is a `__restrict__` parameter of the entry itself. So a
// wrapper must repeat that qualifier, which is no part of the kernel's type. A *probe* finds it: a compile in which the
// qualifier is a macro for a reference, and which ends with a failed assertion for each parameter that has become a
// reference. A kernel with a real reference gets no wrapper. Any thread may call these functions.
namespace hotforge::cuda::detail {

/// NVRTC stops after 100 errors. With the first of these, each such parameter that is given a temporary is an error,
/// and with the second, each that is assigned to.
inline constexpr std::array kProbeReferences{"&", "const&"};

std::string MacrosForProbe(const char* reference);

/// Returns the text that comes after the source.
std::string WriteProbe(const Lowered& unit);

/// Returns the numbers of the parameters that have the qualifier, or nothing if the probe's errors do not tell.
std::optional<std::set<std::size_t>> RestrictedIn(std::string_view errors, std::size_t parameter_count);

}  // namespace hotforge::cuda::detail
