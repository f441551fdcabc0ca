#pragma once

#include <absl/status/status.h>

#include <hotforge/cpu/options.hpp>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "compiled.hpp"
#include "unit.hpp"

namespace hotforge::cpu::detail {

/// Returns the host's address for a name that compiled code refers to, or null. It is thread-safe.
const void* FindSymbol(std::string_view name, const Options& options, const Lowered& unit, const Compiled& compiled);

/// Fails if code with these imports starts its threads with LLVM's OpenMP runtime while the host uses another. The two
/// would not know each other's threads, so that `omp_get_thread_num` would always say 0.
absl::Status CheckOneOpenMpRuntime(std::span<const std::pair<std::string, const void*>> imports);

}  // namespace hotforge::cpu::detail
