#pragma once

#include <absl/status/statusor.h>

#include <hotforge/cpu/detail/host_kernel.hpp>
#include <span>

#include "exchange/host_graph.hpp"

namespace hotforge::cpu::detail {

/// An address among the facts of a constant argument.
struct AddressInConstant {
  const char* address;
  bool is_vtable;
};

/// `addresses` are in the order of their ranks. It fails if the kernel has no bitcode that this release can use. It is
/// thread-safe.
absl::StatusOr<HostGraph> WalkHost(HostKernel kernel, std::span<const AddressInConstant> addresses);

}  // namespace hotforge::cpu::detail
