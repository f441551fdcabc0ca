#pragma once

#include <absl/status/statusor.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "attempts.hpp"
#include "child_nvrtc.hpp"
#include "kernel_compiler.hpp"
#include "lowered.hpp"
#include "precompiled_headers.hpp"
#include "toolchain.hpp"

namespace hotforge::cuda::detail {

/// Compiles C++ for one backend, and remembers what makes its later compiles quicker. It is thread-safe.
///
/// Nothing here parses C++, so it learns what a source allows by trying. It starts with the quickest way to give a
/// kernel its constants, and ends with the source as it is. Each way gives right code if it compiles at all.
class Compiler {
 public:
  /// `options` has the whole of the flags.
  Compiler(Toolchain chosen, const Options& options);

  [[nodiscard]] absl::StatusOr<HeaderSet> HeadersOf(const Lowered& unit) const;
  absl::StatusOr<Compiled> Compile(const Lowered& unit, const HeaderSet& headers, RunNvrtc run);

  const Toolchain toolchain;
  const std::vector<std::string> flags;
  // A compile runs NVRTC through the first of these, or if that is null, through the second.
  const std::unique_ptr<child::CompilerPool> children;
  PrecompiledHeaders precompiled;
  KernelCompiler kernels;

 private:
  std::map<std::string, Hint> hints_;  // `CompilesMutex` guards it.
};

}  // namespace hotforge::cuda::detail
