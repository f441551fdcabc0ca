#pragma once

#include <span>
#include <string_view>

#include "exchange/compiled.hpp"

// These functions tell perf about compiled code. Neither format has a way to take that back. They are thread-safe.
namespace hotforge::cpu::detail {

/// Names a range of code in `/tmp/perf-PID.map`, which `perf report` reads by itself.
void NameForPerf(std::span<const char> code, std::string_view name);

/// Appends a copy of the code that starts at `text`, and its source lines, to `/tmp/jit-PID.dump`. `perf inject --jit`
/// makes an ELF file of each such record.
void DumpForPerf(const char* text, std::span<const SourceLine> lines, std::string_view name);

}  // namespace hotforge::cpu::detail
