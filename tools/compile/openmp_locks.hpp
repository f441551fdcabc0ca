#pragma once

#include <llvm/Support/Error.h>

#include <string>
#include <vector>

namespace hotforge::tools {

/// The lock types have other sizes in GCC's `omp.h` than in Clang's, though LLVM's runtime takes both. This writes to
/// `scratch_file` a copy of Clang's header with GCC's sizes, and returns the flags that make Clang read that instead.
llvm::Expected<std::vector<std::string>> UseLockLayoutOfGcc(const std::string& scratch_file);

bool UsesOpenMp(const std::vector<std::string>& flags);

}  // namespace hotforge::tools
