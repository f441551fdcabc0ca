#pragma once

#include <absl/status/statusor.h>

#include <cstddef>
#include <cstdint>
#include <hotforge/cuda/backend.hpp>
#include <hotforge/cuda/detail/built_kernel.hpp>
#include <hotforge/detail/host/mutex.hpp>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "driver/compiled.hpp"
#include "driver/variable_table.hpp"
#include "headers/headers.hpp"

namespace hotforge::cuda::detail {

/// Some bytes of one of the kernel's parameters, whose value is in the key. It is a plain value.
struct KnownBytes {
  std::size_t parameter;  // It counts only what is passed to the kernel.
  std::size_t parameter_size;
  std::size_t offset;
  std::size_t size;
  std::uint64_t bits;
};

/// Holds all that one compile is given. Only `headers` ever changes, so any thread may use it.
struct Lowered {
  Source source;  // It has no callbacks.
  std::string text;
  std::shared_ptr<VariableTable> variables;
  LaunchSettings launch{};
  std::string constants{};  // It defines `hotforge::argN`.
  std::size_t parameter_count = 0;
  std::vector<KnownBytes> known{};
  std::map<std::uint32_t, ConstantFacts> facts{};  // A kernel from `FromKernel` has these in place of those three.

  /// These are the headers as the fingerprint last found them. Code must be made of just these to be stored.
  mutable std::shared_ptr<const absl::StatusOr<HeaderSet>> headers{};  // `CompilesMutex` guards it.
};

/// Returns the size of block that is in the key, if one is.
std::optional<Dim3> KeyedBlockOf(const Specialization& spec);

/// Sets the members that follow from the key: `constants`, `parameter_count` and `known`.
absl::Status AddConstants(const Specialization& spec, Lowered& unit);

/// Compiles PTX with the driver, to a cubin for the context's device.
absl::StatusOr<Compiled> CompilePtx(const Lowered& unit, const Context& context);

}  // namespace hotforge::cuda::detail
