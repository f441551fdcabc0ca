#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include <compare>
#include <cstddef>
#include <cstdint>
#include <hotforge/cuda/source.hpp>
#include <hotforge/detail/key/facts_of_key.hpp>
#include <hotforge/detail/key/walked_graph.hpp>
#include <hotforge/specialization.hpp>
#include <memory>
#include <span>
#include <string>
#include <vector>

struct CUfunc_st;  // NOLINT(readability-identifier-naming)

// This is what `FromKernel` tells the backend's library, which knows neither the kernel's type nor the CUDA runtime.
namespace hotforge::cuda::detail {

using hotforge::detail::ConstantFacts;

/// Bytes with pointers among them. It is a plain value.
struct LinkedBytes {
  /// Returns the bytes with `start` added to each pointer.
  [[nodiscard]] std::string LinkedTo(std::uint64_t start) const;
  auto operator<=>(const LinkedBytes&) const = default;

  std::string bytes;
  std::vector<std::size_t> links;  // These are the pointers' offsets.
};

/// A kernel's parameter, and all that it leads to in host memory. Each pointer holds an offset into the pointees.
struct HostImage {
  LinkedBytes parameter;
  LinkedBytes pointees;
};

/// The graph's root must be the parameter, and must still exist.
absl::StatusOr<HostImage> ImageOf(const hotforge::detail::WalkedGraph& graph);

/// Says how one argument reaches the kernel. It is a plain value.
struct BuiltParameter {
  std::size_t size;
  /// Gives what the key says of it, as `device::Job::constants` has that. It is null if the key says nothing.
  ConstantFacts (*facts)(const Specialization& spec, std::size_t parameter);
  /// It is null unless the argument may lead to host memory.
  absl::StatusOr<HostImage> (*image)(const void* argument);
};

/// A `__global__` function of the program's. It never changes.
struct BuiltKernel {
  std::string name;
  const void* stub;
  std::span<const char> records;  // These are the binary's; see device/kernel_records.hpp.
  std::vector<BuiltParameter> parameters;
  // These two ask the CUDA runtime about the current context.
  absl::StatusOr<CUfunc_st*> (*find_function)(const void* stub);
  absl::StatusOr<void*> (*find_variable)(const void* symbol);
};

/// Launches a kernel as it was built, in the way that its specializations are launched. Any thread may use it.
class KernelAsBuilt {
 public:
  explicit KernelAsBuilt(Source source);

  [[nodiscard]] bool has_tiling() const;
  /// `spec` is null unless there is a tiling. `arguments` has the address of each after the Launch.
  absl::Status Enqueue(const Launch& launch, const Specialization* spec, std::span<const void* const> arguments) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace hotforge::cuda::detail
