#include "modules.hpp"

#include <algorithm>
#include <hotforge/detail/base/never_freed.hpp>

#include "context.hpp"

namespace hotforge::cuda::detail {
namespace {

using hotforge::detail::Locked;

/// Finds the kernel in a loaded module, reads its limits and parameter sizes, and sets its attributes. Attributes are
/// not part of the image, so they must be set after every load.
CUresult Prepare(const Context& context, Module& module, const std::string& kernel) {
  const Driver& driver = context.driver;
  // With lazy loading, this is where the code reaches the device.
  CUresult result = driver.cuModuleGetFunction(&module.function, module.handle, kernel.c_str());
  const auto get = [&](CUfunction_attribute which) {
    int value = 0;
    if (result == CUDA_SUCCESS) result = driver.cuFuncGetAttribute(&value, which, module.function);
    return value;
  };
  const auto set = [&](CUfunction_attribute which, int value) {
    if (result == CUDA_SUCCESS) result = driver.cuFuncSetAttribute(module.function, which, value);
  };
  module.max_threads = get(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  module.max_dynamic_shared_bytes = context.properties.max_shared_bytes - get(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
  set(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, module.max_dynamic_shared_bytes);
  if (module.launch.carveout >= 0) set(CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, module.launch.carveout);
  if (result != CUDA_SUCCESS) return result;
  // The driver does not give the number of parameters, so ask for each until it refuses one.
  for (std::size_t offset = 0, size = 0; result == CUDA_SUCCESS;) {
    result = driver.cuFuncGetParamInfo(module.function, module.parameter_sizes.size(), &offset, &size);
    if (result == CUDA_SUCCESS) module.parameter_sizes.push_back(size);
  }
  return result == CUDA_ERROR_INVALID_VALUE ? CUDA_SUCCESS : result;
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Module>> LoadModule(Context& context, Module module, const std::string& kernel) {
  context.unloader.UnloadUnused();
  auto owned = std::make_unique<Module>(std::move(module));
  Module& loading = *owned;
  absl::Status status = context.Run(
      "loading the module", [&] { return context.driver.cuModuleLoadData(&loading.handle, loading.image.c_str()); });
  if (!status.ok()) return status;
  std::shared_ptr<const Module> loaded = context.unloader.Adopt(std::move(owned));
  status = context.Run(std::string("preparing the kernel ").append(kernel),
                       [&] { return Prepare(context, loading, kernel); });
  if (!status.ok()) return status;
  return loaded;
}

std::shared_ptr<const Module> Unloader::Adopt(std::unique_ptr<Module> module) {
  return {module.release(), [unused = unused_](const Module* dropped) {
            const Locked lock(unused->mutex);
            unused->modules.emplace_back(dropped);
          }};
}

void Unloader::LeakModules(const ModuleRefs& modules) { hotforge::detail::NeverFreed(new ModuleRefs(modules)); }

void Unloader::ReleaseAfter(CUstream stream, ModuleRefs modules) {
  const Driver& driver = context_.driver;
  CUevent event = nullptr;
  const CUresult result = context_.CallInContext([&] {
    CUresult step = driver.cuEventCreate(&event, CU_EVENT_DISABLE_TIMING | CU_EVENT_BLOCKING_SYNC);
    if (step != CUDA_SUCCESS) return step;
    step = driver.cuEventRecord(event, stream);
    if (step != CUDA_SUCCESS) driver.cuEventDestroy(event);
    return step;
  });
  if (result != CUDA_SUCCESS) return LeakModules(modules);
  const Locked lock(mutex_);
  ReleaseFinished(/*wait=*/false);
  pending_releases_.push_back({event, std::move(modules)});
}

void Unloader::ReleaseFinished(bool wait) {
  const Driver& driver = context_.driver;
  std::erase_if(pending_releases_, [&](const PendingRelease& pending) {
    return Driver::MeansWorkIsOver(context_.CallInContext([&] {
      const CUresult result = wait ? driver.cuEventSynchronize(pending.event) : driver.cuEventQuery(pending.event);
      if (Driver::MeansWorkIsOver(result)) driver.cuEventDestroy(pending.event);
      return result;
    }));
  });
}

bool Unloader::AnyIsCapturing() const {
  return std::ranges::any_of(capturable_streams_, [&](CUstream stream) { return context_.FindCapture(stream).active; });
}

std::unique_ptr<const Module> Unloader::TakeUnused() {
  const Locked lock(mutex_);
  ReleaseFinished(/*wait=*/false);
  if (AnyIsCapturing()) return nullptr;
  const Locked unused_lock(unused_->mutex);
  if (unused_->modules.empty()) return nullptr;
  std::unique_ptr<const Module> module = std::move(unused_->modules.back());
  unused_->modules.pop_back();
  return module;
}

// Modules are unloaded one at a time with no lock held. An unload can wait for running kernels, and a capture may begin
// meanwhile, so TakeUnused checks for captures again before each.
void Unloader::UnloadUnused() {
  while (const auto module = TakeUnused())
    context_.CallInContext([&] { return context_.driver.cuModuleUnload(module->handle); });
}

void Unloader::WaitAndUnload() {
  {
    const Locked lock(mutex_);
    ReleaseFinished(/*wait=*/true);
  }
  UnloadUnused();
}

void Unloader::AddCapturableStream(CUstream stream) {
  const Locked lock(mutex_);
  capturable_streams_.push_back(stream);
}

void Unloader::RemoveCapturableStream(CUstream stream) {
  const Locked lock(mutex_);
  capturable_streams_.erase(std::ranges::find(capturable_streams_, stream));
}

}  // namespace hotforge::cuda::detail
