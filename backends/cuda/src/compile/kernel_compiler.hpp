#pragma once

#include <absl/status/statusor.h>

#include <hotforge/cuda/backend.hpp>
#include <string>

#include "attempts.hpp"
#include "child/compiler_pool.hpp"
#include "device/job.hpp"
#include "lowered.hpp"
#include "toolchain.hpp"

namespace hotforge::cuda::detail {

/// Sets the unit's `facts`, which are what the key says of a kernel from `FromKernel`.
void AddFacts(const Specialization& spec, Lowered& unit);

/// Returns the job that specializes such a unit. It borrows the kernel's records.
absl::StatusOr<device::Job> JobFor(const Lowered& unit, const std::string& architecture);

/// Has hotforge-compiler specialize kernels from `FromKernel`, and NVRTC assemble its PTX. It is thread-safe.
class KernelCompiler {
 public:
  /// `toolchain` must outlive it.
  KernelCompiler(const Toolchain& toolchain, const Options& options);

  /// Returns the part of a stored record's identity that comes from the kernel and the specializer.
  [[nodiscard]] Fields Fingerprint(const Lowered& unit) const;
  absl::StatusOr<Compiled> Compile(const Lowered& unit, const child::Patience& patience, RunNvrtc run);

 private:
  const Toolchain& toolchain_;
  child::CompilerPool children_;
};

}  // namespace hotforge::cuda::detail
