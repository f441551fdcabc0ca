#include "records.hpp"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <cstdlib>

namespace hotforge::cuda::detail {
namespace {

/// Returns 90 for `sm_90`, `sm_90a` or `compute_90`.
long CapabilityOf(const std::string& architecture) {
  return std::strtol(architecture.c_str() + architecture.find('_') + 1, nullptr, 10);
}

}  // namespace

absl::StatusOr<const device::KernelRecord*> RecordOf(const BuiltKernel& kernel) {
  const std::span records(reinterpret_cast<const device::KernelRecord*>(kernel.records.data()),
                          kernel.records.size() / sizeof(device::KernelRecord));
  const auto found = std::ranges::find(records, kernel.stub, &device::KernelRecord::stub);
  if (found != records.end()) return &*found;
  return absl::FailedPreconditionError(
      kernel.name + " is no __global__ function that hotforge-c++ has built into this executable or shared object");
}

absl::StatusOr<const device::ImageRecord*> ImageFor(const device::KernelRecord& kernel,
                                                    const std::string& architecture) {
  const long wanted = CapabilityOf(architecture);
  const device::ImageRecord* best = nullptr;
  for (const device::ImageRecord& image : kernel.file->images.items()) {
    const std::string name = image.architecture;
    const long built = CapabilityOf(name);
    // Code with the suffix `a` runs on that one GPU, and with `f` on its family.
    const bool runs =
        name.ends_with('a') ? built == wanted : built <= wanted && (!name.ends_with('f') || built / 10 == wanted / 10);
    const auto rank = [](const std::string& of) { return std::pair(CapabilityOf(of), of.size()); };
    if (runs && (best == nullptr || rank(name) > rank(best->architecture))) best = &image;
  }
  if (best != nullptr) return best;
  return absl::FailedPreconditionError(
      absl::StrCat("the kernel's file has no code for ", architecture, "; build it with --cuda-gpu-arch=sm_", wanted));
}

absl::StatusOr<StorageRefs> VariablesOfProgram(const BuiltKernel& kernel, std::span<const Variable> variables,
                                               const Context& context) {
  const absl::StatusOr<const device::KernelRecord*> record = RecordOf(kernel);
  if (!record.ok()) return record.status();
  const auto listed = (*record)->file->variables.items();
  StorageRefs found;
  for (const Variable& variable : variables) {
    const auto named = std::ranges::find(listed, variable.name, &device::VariableRecord::name);
    if (named == listed.end())
      return absl::NotFoundError("the kernel's file does not declare the variable " + variable.name +
                                 " to the runtime");
    absl::StatusOr<void*> address;
    const absl::Status status =
        context.Run("finding a variable", [&] { return address = kernel.find_variable(named->symbol), CUDA_SUCCESS; });
    if (!status.ok() || !address.ok()) return status.ok() ? address.status() : status;
    found.push_back(std::make_shared<const Storage>(Storage{0, reinterpret_cast<CUdeviceptr>(*address), 0}));
  }
  return found;
}

}  // namespace hotforge::cuda::detail
