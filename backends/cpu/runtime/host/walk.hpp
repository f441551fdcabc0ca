#pragma once

#include <absl/status/statusor.h>

#include <hotforge/cpu/detail/host_kernel.hpp>
#include <hotforge/detail/graph/graph_facts.hpp>
#include <memory>
#include <span>

#include "exchange/exploration.hpp"
#include "exchange/host_graph.hpp"

namespace hotforge::cpu::detail {

/// An address among the facts of an argument.
struct AddressInConstant {
  const char* address;
  hotforge::detail::FactKind kind;
  // The node of a `kPlace` has its facts between these offsets.
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

/// Holds a kernel's HostGraph, and extends it while an exploration finds functions. One thread may use it at a time.
class HostWalk {
 public:
  /// `addresses` are in the order of their ranks. It fails if the kernel has no bitcode that this release can use.
  static absl::StatusOr<std::unique_ptr<HostWalk>> Run(HostKernel kernel, std::span<const AddressInConstant> addresses);

  virtual ~HostWalk() = default;

  /// Gives the address the next rank, and returns that. All that the graph had keeps its number.
  virtual std::uint64_t AddFunction(const void* address) = 0;

  HostGraph graph;
  // These two are parts of the binaries that last as long as the kernel's.
  AddressRanges read_only;
  AddressRanges code;
};

}  // namespace hotforge::cpu::detail
