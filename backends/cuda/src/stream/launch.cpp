#include "launch.hpp"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>

namespace hotforge::cuda::detail {
namespace {

bool Fits(const Dim3& size, std::int64_t least, const std::array<int, 3>& most) {
  return std::min({size.x, size.y, size.z}) >= least && size.x <= most[0] && size.y <= most[1] && size.z <= most[2];
}

[[gnu::cold]] absl::Status LaunchError(const Module& module, const auto&... words) {
  return absl::InvalidArgumentError(absl::StrCat(module.label, ": ", words...));
}

std::string Printed(const Dim3& size) { return absl::StrCat(size.x, "x", size.y, "x", size.z); }

/// Returns the launch with as many of the tiling's blocks as cover its problem, in whole clusters. A size that is out
/// of range stays so, to be refused.
Launch Tiled(const Launch& launch, const LaunchSettings& settings, const KernelNeeds& needs) {
  if (!settings.tile || !settings.block) return launch;
  const Dim3& tile = *settings.tile;
  const auto blocks = [](std::int64_t size, std::int64_t step, std::int64_t cluster) {
    if (size <= 0) return size;
    const std::int64_t count = (size - 1) / step + 1;
    return cluster > 1 && std::max(count, cluster) <= INT32_MAX ? (count + cluster - 1) / cluster * cluster : count;
  };
  const Dim3 cluster = needs.cluster.value_or(launch.cluster);
  const Dim3 grid{blocks(launch.grid.x, tile.x, cluster.x), blocks(launch.grid.y, tile.y, cluster.y),
                  blocks(launch.grid.z, tile.z, cluster.z)};
  return {launch.stream, grid, *settings.block, settings.shared_bytes, launch.cluster};
}

absl::Status CheckCluster(const Launch& launch, const DeviceProperties& device, const Module& module) {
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

absl::Status CheckLaunch(const Launch& launch, const LaunchSettings& settings, const DeviceProperties& device,
                         const Module& module, std::span<const std::size_t> sizes) {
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
  if (const std::optional<Dim3>& built = settings.block; built && launch.block != *built) {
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
CUresult Submit(const Driver& driver, const Module& module, const Launch& launch, CUstream stream, void** addresses) {
  constexpr std::int64_t kMostInPortableCluster = 8;
  const auto narrow = [](auto checked) { return static_cast<unsigned>(checked); };
  const KernelNeeds& needs = module.code.needs;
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

absl::Status HoldInQueue(Queue& queue, const std::shared_ptr<const Module>& module, const Arguments& arguments) {
  absl::Status status = queue.KeepLoaded(module);
  for (const std::shared_ptr<const Storage>& copy : arguments.copies) status.Update(queue.KeepLoaded(copy));
  return status;
}

/// Holds what a launch on a stream of the runtime's needs, apart from what it leaves in `until_over`.
absl::Status HoldWithoutQueue(Context& context, CUstream stream, const std::shared_ptr<const Module>& module,
                              const Arguments& arguments, Holds& until_over) {
  if (module->handle != nullptr && !context.kept_modules.Admit(module, module->code.image.size()))
    until_over.push_back(module);
  for (const std::shared_ptr<const Storage>& copy : arguments.copies) {
    if (!context.kept_copies.Admit(copy, copy->size)) until_over.push_back(copy);
  }
  const CaptureState capture = until_over.empty() ? CaptureState() : context.FindCapture(stream);
  absl::Status status;
  for (const Held& held : capture.active ? std::exchange(until_over, {}) : Holds())
    status.Update(context.TieToGraph(capture, held));
  return status;
}

}  // namespace

Destination Destination::Of(const StreamRef& stream) {
  if (stream.device_ != nullptr) return {&stream.device_->context_, nullptr, stream.handle_};
  Queue* const queue = stream.stream_ != nullptr ? stream.stream_->queue_.get() : nullptr;
  return queue != nullptr ? Destination{&queue->context, queue, queue->handle} : Destination();
}

absl::Status Enqueue(Context& context, const std::shared_ptr<const Module>& module, const LaunchSettings& settings,
                     const Launch& given, const Arguments& arguments) {
  const Launch launch = Tiled(given, settings, module->code.needs);
  const auto [owner, queue, stream] = Destination::Of(launch.stream);
  if (owner == nullptr) return LaunchError(*module, "the launch has no stream");
  if (owner->get() != &context) {
    return LaunchError(*module, "the stream is of another context than this cache's backend; use a cache for each");
  }
  if (context.destroyed.load(std::memory_order_relaxed)) return LaunchError(*module, "the context has been destroyed");
  absl::Status status = CheckLaunch(launch, settings, context.properties, *module, arguments.sizes);
  if (queue != nullptr) status.Update(queue->status);
  if (!status.ok() || launch.grid.x == 0 || launch.grid.y == 0 || launch.grid.z == 0) return status;

  Holds until_over;
  status = queue != nullptr ? HoldInQueue(*queue, module, arguments)
                            : HoldWithoutQueue(context, stream, module, arguments, until_over);
  if (!status.ok()) return status;
  const CUresult result = context.CallQuickly(
      [&, handle = stream] { return Submit(context.driver, *module, launch, handle, arguments.addresses); });
  if (result == CUDA_SUCCESS && !until_over.empty()) context.unloader.ReleaseAfter(stream, std::move(until_over));
  if (result == CUDA_SUCCESS) return absl::OkStatus();
  const std::string action = module->label + ": the launch";
  return queue != nullptr ? queue->AfterQueuing(result, action) : context.driver.Check(result, action);
}

}  // namespace hotforge::cuda::detail
