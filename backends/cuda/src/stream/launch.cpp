#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <hotforge/cuda/executable.hpp>

#include "queue.hpp"

namespace hotforge::cuda {
namespace {

bool Fits(const Dim3& size, std::int64_t least, const std::array<int, 3>& most) {
  return std::min({size.x, size.y, size.z}) >= least && size.x <= most[0] && size.y <= most[1] && size.z <= most[2];
}

[[gnu::cold]] absl::Status LaunchError(const detail::Module& module, const auto&... words) {
  return absl::InvalidArgumentError(absl::StrCat(module.label, ": ", words...));
}

std::string Printed(const Dim3& size) { return absl::StrCat(size.x, "x", size.y, "x", size.z); }

/// Returns the launch with as many of the tiling's blocks as cover its problem. A negative size stays, to be refused.
Launch Tiled(const Launch& launch, const Dim3& tile, const Dim3& block, std::size_t shared_bytes) {
  const auto blocks = [](std::int64_t size, std::int64_t step) { return size > 0 ? (size - 1) / step + 1 : size; };
  const Dim3 grid{blocks(launch.grid.x, tile.x), blocks(launch.grid.y, tile.y), blocks(launch.grid.z, tile.z)};
  return {launch.stream, grid, block, shared_bytes};
}

absl::Status CheckLaunch(const Launch& launch, const detail::DeviceProperties& device, const detail::Module& module,
                         std::span<const std::size_t> sizes) {
  if (!std::ranges::equal(sizes, module.parameter_sizes)) {
    return LaunchError(module, "the kernel takes parameters of (", absl::StrJoin(module.parameter_sizes, ", "),
                       ") bytes, but the program passes (", absl::StrJoin(sizes, ", "),
                       "); declare the program with the kernel's parameters");
  }
  if (!Fits(launch.grid, 0, device.max_grid)) {
    return LaunchError(module, "the grid ", Printed(launch.grid), " is not within ",
                       absl::StrJoin(device.max_grid, "x"));
  }
  if (!Fits(launch.block, 1, device.max_block) ||
      launch.block.x * launch.block.y * launch.block.z > module.max_threads) {
    return LaunchError(module, "the block ", Printed(launch.block), " must have 1 to ", module.max_threads,
                       " threads, within ", absl::StrJoin(device.max_block, "x"));
  }
  if (const std::optional<Dim3>& built = module.launch.block;
      built && (launch.block.x != built->x || launch.block.y != built->y || launch.block.z != built->z)) {
    return LaunchError(module, "the block is ", Printed(launch.block), ", but the code is for ", Printed(*built));
  }
  if (launch.shared_bytes > static_cast<std::size_t>(module.max_dynamic_shared_bytes)) {
    return LaunchError(module, launch.shared_bytes, " bytes of shared memory are more than the ",
                       module.max_dynamic_shared_bytes, " that are left");
  }
  return absl::OkStatus();
}

}  // namespace

Executable::~Executable() {
  if (module_) context_->unloader.destroyed_executables.fetch_add(1, std::memory_order_relaxed);
}

// The image is counted twice, since there is one copy on the host and one on the device.
std::size_t Executable::SizeBytes() const { return 2 * module_->image.size(); }

std::string Executable::Warning() const { return module_->warning; }

absl::Status Executable::Enqueue(const Launch& given, void** addresses, std::span<const std::size_t> sizes) const {
  const detail::LaunchSettings& fixed = module_->launch;
  const Launch launch = fixed.tile && fixed.block ? Tiled(given, *fixed.tile, *fixed.block, fixed.shared_bytes) : given;
  if (launch.stream.get() == nullptr) return LaunchError(*module_, "the launch has no stream");
  detail::Queue& queue = *launch.stream.get()->queue_;
  if (queue.context != context_) {
    return LaunchError(*module_, "the stream is of another context than this cache's backend; use a cache for each");
  }
  if (context_->destroyed.load(std::memory_order_relaxed))
    return LaunchError(*module_, "the context has been destroyed");
  if (absl::Status status = CheckLaunch(launch, context_->properties, *module_, sizes); !status.ok()) return status;
  if (!queue.status.ok() || launch.grid.x == 0 || launch.grid.y == 0 || launch.grid.z == 0) return queue.status;
  if (absl::Status status = queue.KeepLoaded(module_); !status.ok()) return status;

  const auto narrow = [](auto checked) { return static_cast<unsigned>(checked); };
  const CUresult result = context_->CallOrRetryInContext([&] {
    return context_->driver.cuLaunchKernel(
        module_->function, narrow(launch.grid.x), narrow(launch.grid.y), narrow(launch.grid.z), narrow(launch.block.x),
        narrow(launch.block.y), narrow(launch.block.z), narrow(launch.shared_bytes), queue.handle, addresses, nullptr);
  });
  if (result == CUDA_SUCCESS) return absl::OkStatus();
  absl::Status error = context_->driver.Check(result, module_->label + ": the launch");
  if (result != CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES) queue.status = error;
  return error;
}

}  // namespace hotforge::cuda
