#include <hotforge/cuda/device.hpp>
#include <map>

#include "context.hpp"

namespace hotforge::cuda {
namespace detail {

absl::StatusOr<std::shared_ptr<Context>> Context::Create(const Driver& driver, CUcontext handle, bool primary) {
  /// Maps each driver context's id to its Context, for the whole process. Any thread may use it while holding `mutex`.
  /// It is never destroyed, so it still works while the process exits.
  struct Registry {
    hotforge::detail::Mutex mutex;
    std::map<unsigned long long, std::weak_ptr<Context>> by_id;
  };
  static Registry* const kRegistry = new Registry();
  unsigned long long id = 0;
  if (absl::Status status = driver.Check(driver.cuCtxGetId(handle, &id), "identifying the context"); !status.ok())
    return status;
  const hotforge::detail::Locked lock(kRegistry->mutex);
  std::erase_if(kRegistry->by_id, [](const auto& known) { return known.second.expired(); });
  std::shared_ptr<Context> context = kRegistry->by_id[id].lock();
  if (!context || context->destroyed) {
    context = std::make_shared<Context>(driver, handle);
    context->id = id;
    if (absl::Status status = context->Run("querying the device", [&] { return context->QueryProperties(); });
        !status.ok())
      return status;
    kRegistry->by_id[id] = context;
  }
  context->primary_references_ += primary ? 1 : 0;
  return context;
}

CUresult Context::QueryProperties() {
  CUresult result = driver.cuCtxGetDevice(&device_);
  const auto attribute = [&](CUdevice_attribute which) {
    int value = 0;
    if (result == CUDA_SUCCESS) result = driver.cuDeviceGetAttribute(&value, which, device_);
    return value;
  };
  properties.compute_capability = 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                                  attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  properties.max_shared_bytes = attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  properties.max_grid = {attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X), attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y),
                         attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)};
  properties.max_block = {attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X),
                          attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y),
                          attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)};
  std::array<char, 256> name{};
  driver.cuDeviceGetName(name.data(), name.size() - 1, device_);
  properties.name = name.data();
  driver.cuDriverGetVersion(&properties.driver_version);
  return result;
}

CaptureState Context::FindCapture(CUstream stream) const {
  CaptureState capture;
  CUstreamCaptureStatus state = CU_STREAM_CAPTURE_STATUS_NONE;
  const CUresult result = CallInContext(
      [&] { return driver.cuStreamGetCaptureInfo(stream, &state, &capture.id, &capture.graph, nullptr, nullptr); });
  capture.active = state != CU_STREAM_CAPTURE_STATUS_NONE || result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
  if (result != CUDA_SUCCESS || state != CU_STREAM_CAPTURE_STATUS_ACTIVE) capture.graph = nullptr;
  return capture;
}

absl::Status Context::TieToGraph(const CaptureState& capture, const Held& held) {
  if (capture.graph == nullptr) return absl::FailedPreconditionError("the stream's capture has already failed");
  const hotforge::detail::Locked lock(graph_mutex_);
  return Run("tying the module to the graph", [&] {
    auto* reference = new Held(held);
    CUuserObject object = nullptr;
    const CUresult result = driver.cuUserObjectCreate(
        &object, reference, [](void* given) { delete static_cast<Held*>(given); }, 1,
        CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
    if (result == CUDA_SUCCESS)
      return driver.cuGraphRetainUserObject(capture.graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE);
    delete reference;
    return result;
  });
}

// A synchronous copy would use the null stream, and could return before the bytes had arrived.
CUresult Context::WriteNow(CUdeviceptr to, std::string_view value, std::size_t size) const {
  CUstream stream = nullptr;
  CUresult result = driver.cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING);
  if (result != CUDA_SUCCESS) return result;
  if (size > value.size()) result = driver.cuMemsetD8Async(to + value.size(), 0, size - value.size(), stream);
  if (result == CUDA_SUCCESS && !value.empty())
    result = driver.cuMemcpyHtoDAsync(to, value.data(), value.size(), stream);
  const CUresult waited = driver.cuStreamSynchronize(stream);
  driver.cuStreamDestroy(stream);
  return result != CUDA_SUCCESS ? result : waited;
}

Context::~Context() {
  copies.Clear();
  unloader.WaitAndUnload();
  for (int i = 0; i < primary_references_; ++i) driver.cuDevicePrimaryCtxRelease(device_);
}

void DriverDeleter::operator()(void* memory) const {
  context->CallInContext([&] { return context->driver.cuMemFree(reinterpret_cast<CUdeviceptr>(memory)); });
}

std::optional<std::uint64_t> CurrentContextId() {
  const absl::StatusOr<const Driver*> driver = Driver::Get();
  CUcontext current = nullptr;
  unsigned long long id = 0;
  const bool has_one = driver.ok() && (*driver)->cuCtxGetCurrent(&current) == CUDA_SUCCESS && current != nullptr &&
                       (*driver)->cuCtxGetId(current, &id) == CUDA_SUCCESS;
  return has_one ? std::optional<std::uint64_t>(id) : std::nullopt;
}

}  // namespace detail

absl::StatusOr<Device> Device::Open(int ordinal) {
  const auto loaded = detail::Driver::Get();
  if (!loaded.ok()) return loaded.status();
  const detail::Driver& driver = **loaded;
  CUdevice device = 0;
  CUcontext handle = nullptr;
  CUresult result = driver.cuDeviceGet(&device, ordinal);
  if (result == CUDA_SUCCESS) result = driver.cuDevicePrimaryCtxRetain(&handle, device);
  if (result != CUDA_SUCCESS)
    return driver.Check(result, std::string("opening device ").append(std::to_string(ordinal)));
  auto context = detail::Context::Create(driver, handle, /*primary=*/true);
  if (context.ok()) return Device(*std::move(context));
  driver.cuDevicePrimaryCtxRelease(device);
  return context.status();
}

absl::StatusOr<Device> Device::Borrow(CUctx_st* context) {
  const auto driver = detail::Driver::Get();
  if (!driver.ok()) return driver.status();
  if (context == nullptr) (*driver)->cuCtxGetCurrent(&context);
  if (context == nullptr) return absl::FailedPreconditionError("this thread has no current context; use Device::Open");
  auto made = detail::Context::Create(**driver, context, /*primary=*/false);
  if (!made.ok()) return made.status();
  return Device(*std::move(made));
}

CUctx_st* Device::context() const { return context_->handle; }
const std::string& Device::name() const { return context_->properties.name; }
int Device::compute_capability() const { return context_->properties.compute_capability; }
void Device::Abandon() const { context_->destroyed.store(true); }
void Device::Collect() const { context_->unloader.UnloadUnused(); }

absl::StatusOr<Buffer> Device::Allocate(std::size_t bytes) const {
  Buffer buffer;
  if (bytes == 0) return buffer;
  CUdeviceptr address = 0;
  absl::Status status =
      context_->Run("allocating device memory", [&] { return context_->driver.cuMemAlloc(&address, bytes); });
  if (!status.ok()) return status;
  buffer.memory_ = {reinterpret_cast<void*>(address), {context_}};  // NOLINT(performance-no-int-to-ptr)
  buffer.size_ = bytes;
  return buffer;
}

}  // namespace hotforge::cuda
