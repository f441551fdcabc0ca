#pragma once

#include <absl/status/statusor.h>

#include <hotforge/cpu/options.hpp>
#include <hotforge/specialization.hpp>
#include <memory>
#include <string>
#include <string_view>

#include "compiled.hpp"
#include "target.hpp"
#include "unit.hpp"

// This is all that the runtime asks of a compiler, and codegen/ defines it. Every function is thread-safe.
namespace hotforge::cpu::detail {

/// Fails on an option that is out of range, or on an unknown processor.
absl::StatusOr<Target> DescribeTarget(const Options& options);

/// Runs the source's callback, and returns the IR that it wrote.
absl::StatusOr<std::shared_ptr<Ir>> RunCallback(const CallbackSource& source, const Specialization& spec,
                                                const Target& target, const Options& options);

/// Compiles the unit. This consumes `unit.ir`, so a callback's unit compiles only once.
absl::StatusOr<Compiled> Compile(Lowered& unit, const Specialization& spec, const Target& target,
                                 const Options& options);

/// Each returns a SHA-256 digest in hexadecimal.
std::string Digest(std::string_view bytes);
std::string Digest(const Ir& ir);

}  // namespace hotforge::cpu::detail
