#pragma once

#include <absl/status/statusor.h>

#include <hotforge/cpu/options.hpp>
#include <hotforge/specialization.hpp>
#include <string>
#include <string_view>

#include "compiled.hpp"
#include "exploration.hpp"
#include "request.hpp"

// This is all that differs between the two packages. codegen/ defines it with LLVM, and isolated/ without. Every
// function is thread-safe.
namespace hotforge::cpu::detail {

bool HasLlvm();

/// Does the set-up that a fork must not interrupt. With LLVM, it fails on an unknown processor.
absl::Status PrepareCompiler(const Options& options);

/// Runs the source's callback, and returns the bitcode that it wrote.
absl::StatusOr<std::string> RunCallback(const CallbackSource& source, const Specialization& spec,
                                        const Request& request, const Options& options);

/// Compiles in this process. `spec` is only for the options' hooks, and may be null if there are none.
absl::StatusOr<CompilerOutput> Compile(const Request& request, const Options& options, const Specialization* spec);

/// Finds what steers a kernel in its `Stable` arguments, in this process.
absl::StatusOr<hotforge::detail::Outline> Explore(const Request& request, const Options& options,
                                                  const Exploration& exploration);

/// Returns a SHA-256 digest in hexadecimal.
std::string Digest(std::string_view bytes);

}  // namespace hotforge::cpu::detail
