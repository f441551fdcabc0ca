#include "modules.hpp"

#include <algorithm>
#include <hotforge/detail/base/never_freed.hpp>

#include "context.hpp"

namespace hotforge::cuda::detail {
namespace {

using hotforge::detail::Locked;

CUresult FillImportTable(const Context& context, const Module& module) {
  std::string addresses;
  for (const auto& variable : module.variables)
    addresses.append(reinterpret_cast<const char*>(&variable->address), sizeof variable->address);
  CUdeviceptr table = 0;
  std::size_t size = 0;
  const CUresult result = context.driver.cuModuleGetGlobal(&table, &size, module.handle, kImportTable);
  if (result != CUDA_SUCCESS) return result;
  return size == addresses.size() ? context.WriteNow(table, addresses, size) : CUDA_ERROR_INVALID_IMAGE;
}

}  // namespace

CUresult PrepareKernel(const Context& context, Module& module) {
  const Driver& driver = context.driver;
  CUresult result = CUDA_SUCCESS;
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
  if (const int carveout = module.code.launch.carveout; carveout >= 0)
    set(CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, carveout);
  for (std::size_t i = 0, offset = 0; result == CUDA_SUCCESS && i < module.code.needs.parameter_count; ++i)
    result = driver.cuFuncGetParamInfo(module.function, i, &offset, &module.parameter_sizes.emplace_back());
  return result;
}

absl::StatusOr<std::shared_ptr<const Module>> LoadModule(Context& context, Module module) {
  auto owned = std::make_unique<Module>(std::move(module));
  Module& loading = *owned;
  absl::Status status = context.Run("loading the module", [&] {
    return context.driver.cuModuleLoadData(&loading.handle, loading.code.image.c_str());
  });
  if (!status.ok()) return status;
  std::shared_ptr<const Module> loaded = context.unloader.Adopt(std::move(owned));
  status = context.Run(std::string("preparing the kernel ").append(loading.code.kernel), [&] {
    // With lazy loading, this is where the code reaches the device.
    CUresult result =
        context.driver.cuModuleGetFunction(&loading.function, loading.handle, loading.code.kernel.c_str());
    if (result == CUDA_SUCCESS) result = PrepareKernel(context, loading);
    return result == CUDA_SUCCESS && !loading.variables.empty() ? FillImportTable(context, loading) : result;
  });
  if (!status.ok()) return status;
  return loaded;
}

void Unloader::Unused::Add(Release release) {
  const Locked lock(mutex);
  releases.push_back(std::move(release));
}

std::shared_ptr<const Module> Unloader::Adopt(std::unique_ptr<Module> module) {
  return {module.release(), [unused = unused_](const Module* dropped) {
            unused->Add([last = std::shared_ptr<const Module>(dropped)](const Driver& driver) {
              return driver.cuModuleUnload(last->handle);
            });
          }};
}

std::shared_ptr<const Storage> Unloader::Adopt(const Storage& storage) {
  return {new Storage(storage), [unused = unused_](const Storage* dropped) {
            const CUdeviceptr allocation = std::unique_ptr<const Storage>(dropped)->allocation;
            unused->Add([allocation](const Driver& driver) { return driver.cuMemFree(allocation); });
          }};
}

void Unloader::Leak(const Holds& held) { hotforge::detail::NeverFreed(new Holds(held)); }

void Unloader::ReleaseAfter(CUstream stream, Holds held) {
  const Driver& driver = context_.driver;
  CUevent event = nullptr;
  const CUresult result = context_.CallInContext([&] {
    CUresult step = driver.cuEventCreate(&event, CU_EVENT_DISABLE_TIMING | CU_EVENT_BLOCKING_SYNC);
    if (step != CUDA_SUCCESS) return step;
    step = driver.cuEventRecord(event, stream);
    if (step != CUDA_SUCCESS) driver.cuEventDestroy(event);
    return step;
  });
  if (result != CUDA_SUCCESS) return Leak(held);
  const Locked lock(mutex_);
  ReleaseFinished(/*wait=*/false);
  pending_releases_.push_back({event, std::move(held)});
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

Unloader::Release Unloader::TakeUnused() {
  const Locked lock(mutex_);
  ReleaseFinished(/*wait=*/false);
  if (streams_.AnyIsCapturing()) return nullptr;
  const Locked unused_lock(unused_->mutex);
  if (unused_->releases.empty()) return nullptr;
  Release release = std::move(unused_->releases.back());
  unused_->releases.pop_back();
  return release;
}

// Modules are unloaded one at a time with no lock held. An unload can wait for running kernels, and a capture may begin
// meanwhile, so TakeUnused checks for captures again before each.
void Unloader::UnloadUnused() {
  while (const Release release = TakeUnused()) context_.CallInContext([&] { return release(context_.driver); });
}

void Unloader::WaitAndUnload() {
  {
    const Locked lock(mutex_);
    ReleaseFinished(/*wait=*/true);
  }
  UnloadUnused();
}

}  // namespace hotforge::cuda::detail
