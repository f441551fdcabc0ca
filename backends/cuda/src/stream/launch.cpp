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

/// Returns the launch with as many of the tiling's blocks as cover its problem, in whole clusters. A size that is out
/// of range stays so, to be refused.
Launch Tiled(const Launch& launch, const Dim3& tile, const Dim3& block, const detail::Compiled& code) {
  const auto blocks = [](std::int64_t size, std::int64_t step, std::int64_t cluster) {
    if (size <= 0) return size;
    const std::int64_t count = (size - 1) / step + 1;
    return cluster > 1 && std::max(count, cluster) <= INT32_MAX ? (count + cluster - 1) / cluster * cluster : count;
  };
  const Dim3 cluster = code.needs.cluster.value_or(launch.cluster);
  const Dim3 grid{blocks(launch.grid.x, tile.x, cluster.x), blocks(launch.grid.y, tile.y, cluster.y),
                  blocks(launch.grid.z, tile.z, cluster.z)};
  return {launch.stream, grid, block, code.launch.shared_bytes, launch.cluster};
}

absl::Status CheckCluster(const Launch& launch, const detail::DeviceProperties& device, const detail::Module& module) {
  const Dim3 cluster = module.code.needs.cluster.value_or(launch.cluster);
  if (launch.cluster != Dim3() && launch.cluster != cluster)
    return LaunchError(module, "the cluster is ", Printed(launch.cluster), ", but the code is for ", Printed(cluster));
  if (device.compute_capability < 90) return LaunchError(module, "clusters need a GPU of sm_90 or later");
  if (!Fits(cluster, 1, device.max_block) || launch.grid.x % cluster.x != 0 || launch.grid.y % cluster.y != 0 ||
      launch.grid.z % cluster.z != 0) {
    return LaunchError(module, "the grid ", Printed(launch.grid), " does not divide into clusters of ",
                       Printed(cluster));
  }
  return absl::OkStatus();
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
  if (const std::optional<Dim3>& built = module.code.launch.block; built && launch.block != *built) {
    return LaunchError(module, "the block is ", Printed(launch.block), ", but the code is for ", Printed(*built));
  }
  if (launch.shared_bytes > static_cast<std::size_t>(module.max_dynamic_shared_bytes)) {
    return LaunchError(module, launch.shared_bytes, " bytes of shared memory are more than the ",
                       module.max_dynamic_shared_bytes, " that are left");
  }
  return module.code.needs.cluster || launch.cluster != Dim3() ? CheckCluster(launch, device, module)
                                                               : absl::OkStatus();
}

/// Queues a launch that has been checked. The stream's context must be current.
CUresult Submit(const detail::Driver& driver, const detail::Module& module, const Launch& launch, CUstream stream,
                void** addresses) {
  constexpr std::int64_t kMostInPortableCluster = 8;
  const auto narrow = [](auto checked) { return static_cast<unsigned>(checked); };
  const detail::KernelNeeds& needs = module.code.needs;
  const Dim3 cluster = needs.cluster.value_or(launch.cluster);
  if (cluster.x * cluster.y * cluster.z > kMostInPortableCluster) {
    const CUresult result =
        driver.cuFuncSetAttribute(module.function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
    if (result != CUDA_SUCCESS) return result;
  }
  const bool is_cooperative = module.code.launch.cooperative.value_or(needs.syncs_grid);
  const bool gives_cluster = !needs.cluster && (needs.needs_cluster || cluster != Dim3());
  const Dim3& grid = launch.grid;
  const Dim3& block = launch.block;
  if (!is_cooperative && !gives_cluster) [[likely]] {
    return driver.cuLaunchKernel(module.function, narrow(grid.x), narrow(grid.y), narrow(grid.z), narrow(block.x),
                                 narrow(block.y), narrow(block.z), narrow(launch.shared_bytes), stream, addresses,
                                 nullptr);
  }
  std::array<CUlaunchAttribute, 2> attributes{};
  CUlaunchConfig config{narrow(grid.x),
                        narrow(grid.y),
                        narrow(grid.z),
                        narrow(block.x),
                        narrow(block.y),
                        narrow(block.z),
                        narrow(launch.shared_bytes),
                        stream,
                        attributes.data(),
                        0};
  const auto add = [&](CUlaunchAttributeID id) -> CUlaunchAttributeValue& {
    attributes.at(config.numAttrs).id = id;
    return attributes.at(config.numAttrs++).value;
  };
  if (is_cooperative) add(CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative = 1;
  if (gives_cluster)
    add(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim = {narrow(cluster.x), narrow(cluster.y), narrow(cluster.z)};
  return driver.cuLaunchKernelEx(&config, module.function, addresses, nullptr);
}

}  // namespace

Executable::~Executable() {
  if (module_) context_->unloader.destroyed_executables.fetch_add(1, std::memory_order_relaxed);
}

// The image is counted twice, since there is one copy on the host and one on the device.
std::size_t Executable::SizeBytes() const { return 2 * module_->code.image.size(); }

std::string Executable::Warning() const { return module_->code.warning; }

absl::Status Executable::Enqueue(const Launch& given, void** addresses, std::span<const std::size_t> sizes) const {
  const detail::LaunchSettings& fixed = module_->code.launch;
  const Launch launch = fixed.tile && fixed.block ? Tiled(given, *fixed.tile, *fixed.block, module_->code) : given;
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

  const CUresult result =
      context_->CallQuickly([&] { return Submit(context_->driver, *module_, launch, queue.handle, addresses); });
  return result == CUDA_SUCCESS ? absl::OkStatus() : queue.AfterQueuing(result, module_->label + ": the launch");
}

}  // namespace hotforge::cuda
