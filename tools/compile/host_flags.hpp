#pragma once

#include <llvm/Support/Error.h>

#include <cstdint>
#include <string>
#include <vector>

#include "compile_commands.hpp"

namespace hotforge::tools {

enum class Language : std::uint8_t { kC, kCxx };

/// Returns the flags that make Clang read a file as the host's compiler does. A kernel that was read with other macros,
/// or laid its types out differently, would give wrong answers or corrupt the host's data.
///
/// Every flag is passed on unless it is known to bear only on the outputs' names, the diagnostics, or what differs
/// between compilers, such as profiles. It is an error if Clang lacks one that changes a macro, a layout or the meaning
/// of the code.
llvm::Expected<std::vector<std::string>> HostFlags(const HostCommand& command, Language language);

/// Returns the flags that name the command's object, and its list of headers.
std::vector<std::string> OutputFlagsOf(const HostCommand& command);

/// Returns the words before the first flag: the compiler, and any launcher such as ccache.
std::vector<std::string> CompilerOf(const HostCommand& command);

bool HostIsClang(const HostCommand& command);

}  // namespace hotforge::tools
