#include <hotforge/cuda/executable.hpp>

#include "launch.hpp"

namespace hotforge::cuda {

Executable::Executable(std::shared_ptr<detail::Context> context, std::shared_ptr<const detail::Module> module)
    : context_(std::move(context)), module_(std::move(module)), is_built_(module_->built != nullptr) {}

Executable::~Executable() {
  if (module_) context_->unloader.drops.fetch_add(1, std::memory_order_relaxed);
}

// The image is counted twice, since there is one copy on the host and one on the device.
std::size_t Executable::SizeBytes() const { return 2 * module_->code.image.size(); }

std::string Executable::Warning() const { return module_->code.warning; }

const std::string& Executable::not_folded() const { return module_->code.not_folded; }

absl::Status Executable::Enqueue(const Launch& launch, void** addresses, std::span<const std::size_t> sizes) const {
  return detail::Enqueue(*context_, module_, module_->code.launch, launch, {addresses, sizes});
}

absl::Status Executable::EnqueueBuilt(const Launch& launch, std::span<const void* const> arguments) const {
  absl::Status status = detail::EnqueueBuilt(*context_, module_, module_->code.launch, launch, arguments);
  if (status.ok() || !module_->as_built) return status;
  // Compiled code may need more registers, and so allow fewer threads in a block, or blocks in a cooperative grid.
  const auto* const context = detail::Destination::Of(launch.stream).context;
  return context != nullptr && *context == context_ ? module_->as_built->Enqueue(launch, nullptr, arguments) : status;
}

}  // namespace hotforge::cuda
