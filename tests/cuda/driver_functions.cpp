#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <span>
#include <string_view>
#include <utility>

#include "driver/driver.hpp"
#include "driver_objects.hpp"

namespace driver_double {
namespace {

CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

void* Host(CUdeviceptr address) { return reinterpret_cast<void*>(address); }  // NOLINT(performance-no-int-to-ptr)
CUmodule ModuleOf(CUfunction function) { return reinterpret_cast<CUmodule>(function); }

CUresult Done(auto&& /*effect*/) { return CUDA_SUCCESS; }

/// compute-sanitizer reports each error of the driver's, so none may be asked for.
CUresult Provoked(CUresult error) {
  Breach(true, "a call that was bound to give error " + std::to_string(error));
  return error;
}

/// Skipped once the context is ruined, as on a device.
CUresult Work(CUstream stream, std::function<void()> work) {
  Enqueue(stream, [stream, work = std::move(work)] {
    if (stream->context->sticky == CUDA_SUCCESS) work();
  });
  return stream->context->sticky;
}

CUresult Destroy(Owned& object, const char* kind, int& count) {
  CheckLive(object, kind);
  Breach(object.context != Current(), std::string("destroying a ") + kind + " in another context");
  object.destroyed = true;
  return Done(--count);
}

CUresult Poll(CUevent event, bool wait) {
  CheckLive(*event, "event");
  Breach(event->captured || (AnyCapture() && capture_mode != CU_STREAM_CAPTURE_MODE_RELAXED),
         "a query spoiled a capture");
  if (event->stream != nullptr && wait) RunUpTo(event->stream, event->position);
  return event->stream != nullptr && event->stream->done < event->position ? CUDA_ERROR_NOT_READY
                                                                           : event->context->sticky;
}

/// Fills in the launch's cluster and whether it is cooperative, and returns what an H100 would say to them.
CUresult ReadAttributes(const CUlaunchConfig& config, const CUmod_st& module, Launched& launch) {
  constexpr unsigned kMostResidentBlocks = 132;
  std::optional<std::array<unsigned, 3>> cluster = module.cubin.cluster;
  for (const CUlaunchAttribute& attribute : std::span(config.attrs, config.numAttrs)) {
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) launch.is_cooperative = attribute.value.cooperative != 0;
    if (attribute.id != CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) continue;
    cluster = {attribute.value.clusterDim.x, attribute.value.clusterDim.y, attribute.value.clusterDim.z};
    if (module.cubin.cluster.value_or(*cluster) != cluster) return CUDA_ERROR_INVALID_CLUSTER_SIZE;
  }
  launch.cluster = cluster.value_or(std::array{1U, 1U, 1U});
  const auto [x, y, z] = launch.cluster;
  if ((module.cubin.needs_cluster && !cluster) || launch.grid[0] % x != 0 || launch.grid[1] % y != 0 ||
      launch.grid[2] % z != 0 || x * y * z > (module.allows_large_clusters ? 16 : 8)) {
    return CUDA_ERROR_INVALID_CLUSTER_SIZE;
  }
  const bool fits = launch.grid[0] * launch.grid[1] * launch.grid[2] <= kMostResidentBlocks;
  return launch.is_cooperative && !fits ? CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE : CUDA_SUCCESS;
}

CUresult Launch(const CUlaunchConfig* config, CUfunction function, void** arguments, void** /*extra*/) {
  CUmodule module = ModuleOf(function);
  CUstream stream = config->hStream;
  CheckLive(*module, "module");
  Breach(module->context != stream->context, "a launch on another context's stream");
  if (Current() != stream->context) return Provoked(CUDA_ERROR_INVALID_CONTEXT);
  Launched launch{module->context_id,
                  config->sharedMemBytes,
                  module->carveout,
                  {config->gridDimX, config->gridDimY, config->gridDimZ},
                  {config->blockDimX, config->blockDimY, config->blockDimZ},
                  {},
                  {},
                  false,
                  {}};
  if (std::ranges::min(launch.grid) == 0 || std::cmp_greater(launch.shared_bytes, module->max_dynamic_shared))
    return Provoked(CUDA_ERROR_INVALID_VALUE);
  if (const CUresult result = ReadAttributes(*config, *module, launch); result != CUDA_SUCCESS) return result;
  for (const std::size_t size : module->parameter_sizes)
    launch.arguments.emplace_back(static_cast<char*>(*arguments++), size);
  const bool captured = stream->capture != nullptr;
  if (captured) stream->capture->modules.push_back(module);
  ++module->users;
  const int more = launch.arguments.empty() ? 0 : TheState().more_milliseconds[launch.arguments.back()];
  for (int i = 0; i < more; ++i) Enqueue(stream, [] {});
  Enqueue(stream, [=] {
    CheckLive(*module, "module");
    TheState().launches.emplace_back(launch).imports = module->imports;
    if (module->syncs_grid && !launch.is_cooperative) stream->context->sticky = CUDA_ERROR_LAUNCH_FAILED;
    module->users -= captured ? 0 : 1;
  });
  return stream->context->sticky;
}

int Attribute(CUdevice_attribute which) {
  switch (which) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return TheState().compute_capability / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return TheState().compute_capability % 10;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return 227 << 10;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X: return INT32_MAX;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y:
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z: return 65535;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z: return 64;
    default: return 1024;
  }
}

void AddDevices(hotforge::cuda::detail::Driver& d) {
  d.cuInit = [](unsigned) { return CUDA_SUCCESS; };
  d.cuDriverGetVersion = [](int* version) { return Done(*version = TheState().driver_version); };
  d.cuGetErrorName = [](CUresult, const char** name) { return Done(*name = "AN_ERROR"); };
  d.cuDeviceGet = [](CUdevice* device, int ordinal) {
    return ordinal < 2 ? Done(*device = ordinal) : CUDA_ERROR_INVALID_DEVICE;
  };
  d.cuDeviceGetName = [](char* name, int, CUdevice) { return Done(*name = 'D'); };
  d.cuDeviceGetAttribute = [](int* value, CUdevice_attribute which, CUdevice) {
    return Done(*value = Attribute(which));
  };
  d.cuDevicePrimaryCtxRetain = [](CUcontext* context, CUdevice device) {
    *context = PrimaryContext(device);
    if ((*context)->references++ == 0) Renew(*context);
    return CUDA_SUCCESS;
  };
  d.cuDevicePrimaryCtxRelease = [](CUdevice device) { return Done(--PrimaryContext(device)->references); };
  d.cuCtxGetId = [](CUcontext context, unsigned long long* id) { return Done(*id = context->id); };
  d.cuCtxGetCurrent = [](CUcontext* context) { return Done(*context = Current()); };
  d.cuCtxGetDevice = [](CUdevice* device) { return Done(*device = Current() == PrimaryContext(0) ? 0 : 1); };
  d.cuCtxPushCurrent = [](CUcontext context) { return Done(context_stack.emplace_back(context)); };
  d.cuCtxPopCurrent = [](CUcontext*) { return context_stack.pop_back(), CUDA_SUCCESS; };
  d.cuMemAlloc = [](CUdeviceptr* address, std::size_t bytes) {
    ++TheState().allocations;
    void* memory = std::aligned_alloc(256, (bytes + 255) / 256 * 256);
    return Done(*address = reinterpret_cast<CUdeviceptr>(std::memset(memory, 0xAB, bytes)));
  };
  d.cuMemFree = [](CUdeviceptr address) {
    RunAll();
    std::free(Host(address));
    return Done(--TheState().allocations);
  };
}

void AddModules(hotforge::cuda::detail::Driver& d) {
  d.cuModuleLoadData = [](CUmodule* module, const void* image) {
    if (Current()->sticky != CUDA_SUCCESS) return Current()->sticky;
    if (std::memcmp(image, "\177ELF", 4) != 0) return CUDA_ERROR_INVALID_IMAGE;
    CUmod_st& made = *(*module = Make<CUmod_st>());
    made.parameter_sizes = TheState().parameter_sizes;
    made.syncs_grid = TheState().syncs_grid;
    made.cubin = Cubin(image);
    TheState().stalls += AnyWork() ? 1 : 0;
    return Done(++TheState().modules);
  };
  d.cuModuleUnload = [](CUmodule module) {
    Breach(module->users > 0, "an unload with a launch in flight or a graph alive");
    Breach(AnyCapture(), "an unload during a capture");
    return Destroy(*module, "module", TheState().modules);
  };
  d.cuModuleGetFunction = [](CUfunction* function, CUmodule module, const char*) {
    return Done(*function = reinterpret_cast<CUfunction>(module));
  };
  d.cuModuleGetGlobal = [](CUdeviceptr* address, std::size_t* size, CUmodule module, const char* name) {
    if (!module->cubin.variables.contains(name)) return Provoked(CUDA_ERROR_NOT_FOUND);
    module->imports.resize((*size = module->cubin.variables[name]) / sizeof(void*));
    return Done(*address = reinterpret_cast<CUdeviceptr>(module->imports.data()));
  };
  d.cuFuncGetAttribute = [](int* value, CUfunction_attribute which, CUfunction) {
    return Done(*value = which == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? 512 : 1024);
  };
  d.cuFuncSetAttribute = [](CUfunction function, CUfunction_attribute which, int value) {
    CUmodule module = ModuleOf(function);
    if (which == CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED)
      return Done(module->allows_large_clusters = value != 0);
    return Done((which == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES ? module->max_dynamic_shared
                                                                          : module->carveout) = value);
  };
  d.cuFuncGetParamInfo = [](CUfunction function, std::size_t i, std::size_t*, std::size_t* size) {
    const auto& sizes = ModuleOf(function)->parameter_sizes;
    return i < sizes.size() ? Done(*size = sizes[i]) : Provoked(CUDA_ERROR_INVALID_VALUE);
  };
  d.cuLaunchKernelEx = Launch;
  d.cuLaunchKernel = [](CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                        unsigned bz, unsigned shared, CUstream stream, void** arguments, void** extra) {
    const CUlaunchConfig config{gx, gy, gz, bx, by, bz, shared, stream, nullptr, 0};
    return Launch(&config, function, arguments, extra);
  };
  d.cuUserObjectCreate = [](CUuserObject* object, void* pointer, CUhostFn destroy, unsigned, unsigned) {
    return Done(*(*object = Make<CUuserObject_st>()) = {pointer, destroy});
  };
  d.cuGraphRetainUserObject = [](CUgraph graph, CUuserObject object, unsigned, unsigned) {
    return Done(graph->objects.emplace_back(object));
  };
}

void AddStreams(hotforge::cuda::detail::Driver& d) {
  d.cuStreamCreate = [](CUstream* stream, unsigned) { return Done(*stream = NewStream()); };
  d.cuStreamDestroy = [](CUstream stream) {
    int uncounted = 0;
    return Destroy(*stream, "stream", uncounted);
  };
  d.cuStreamGetCtx = [](CUstream stream, CUcontext* context) { return Done(*context = stream->context); };
  d.cuStreamSynchronize = [](CUstream stream) {
    CheckLive(*stream, "stream");
    Breach(stream->capture != nullptr, "synchronizing a capturing stream");
    RunUpTo(stream, SIZE_MAX);
    return stream->context->sticky;
  };
  d.cuStreamGetCaptureInfo = [](CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id, CUgraph* graph,
                                const CUgraphNode**, std::size_t*) {
    CheckLive(*stream, "stream");
    if (id != nullptr) *id = reinterpret_cast<cuuint64_t>(*graph = stream->capture);
    return Done(*status = stream->capture != nullptr ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE);
  };
  d.cuThreadExchangeStreamCaptureMode = [](CUstreamCaptureMode* mode) {
    return Done(*mode = std::exchange(capture_mode, *mode));
  };
  d.cuLaunchHostFunc = [](CUstream stream, CUhostFn function, void* argument) {
    Breach(stream->capture != nullptr, "a callback that would run at each replay");
    return Work(stream, [=] { RunAsCallback(function, argument); });
  };
  d.cuMemcpyHtoDAsync = [](CUdeviceptr to, const void* from, std::size_t bytes, CUstream stream) {
    return Work(stream, [=, queued = std::string(static_cast<const char*>(from), bytes)] {
      Breach(std::memcmp(from, queued.data(), bytes) != 0, "a host buffer was freed or changed early");
      std::memcpy(Host(to), from, bytes);
    });
  };
  d.cuMemcpyDtoHAsync = [](void* to, CUdeviceptr from, std::size_t bytes, CUstream stream) {
    return Work(stream, [=] { std::memcpy(to, Host(from), bytes); });
  };
  d.cuMemcpyDtoDAsync = [](CUdeviceptr to, CUdeviceptr from, std::size_t bytes, CUstream stream) {
    return Work(stream, [=] { std::memcpy(Host(to), Host(from), bytes); });
  };
  d.cuMemsetD8Async = [](CUdeviceptr to, unsigned char value, std::size_t bytes, CUstream stream) {
    return Work(stream, [=] { std::memset(Host(to), value, bytes); });
  };
}

void AddEvents(hotforge::cuda::detail::Driver& d) {
  d.cuEventCreate = [](CUevent* event, unsigned flags) {
    (*event = Make<CUevent_st>())->timing = (flags & CU_EVENT_DISABLE_TIMING) == 0;
    return Done(++TheState().events);
  };
  // Each piece of work takes a millisecond.
  d.cuEventElapsedTime = [](float* milliseconds, CUevent first, CUevent second) {
    if (!first->timing || !second->timing) return CUDA_ERROR_INVALID_HANDLE;
    *milliseconds = static_cast<float>(second->position - first->position);
    return Poll(second, false);
  };
  d.cuEventDestroy = [](CUevent event) { return Destroy(*event, "event", TheState().events); };
  d.cuEventRecord = [](CUevent event, CUstream stream) {
    CheckLive(*event, "event");
    CheckLive(*stream, "stream");
    Breach(event->context != stream->context, "recording another context's event");
    event->stream = stream;
    event->position = stream->done + stream->work.size();
    return Done(event->captured = stream->capture != nullptr);
  };
  d.cuEventQuery = [](CUevent event) { return Poll(event, false); };
  d.cuEventSynchronize = [](CUevent event) { return Poll(event, true); };
  d.cuStreamWaitEvent = [](CUstream stream, CUevent event, unsigned) {
    CheckLive(*event, "event");
    return Work(stream, [recording = *event] {
      if (recording.stream != nullptr) RunUpTo(recording.stream, recording.position);
    });
  };
}

const hotforge::cuda::detail::Driver& Table() {
  static const auto kTable = [] {
    hotforge::cuda::detail::Driver table;
    for (const auto add : {AddDevices, AddModules, AddStreams, AddEvents}) add(table);
    return table;
  }();
  return kTable;
}

bool NeedsContext(std::string_view name) {
  return name.starts_with("cuMem") || name.starts_with("cuModule") || name.starts_with("cuEvent") ||
         name.starts_with("cuFunc") || name == "cuStreamCreate" || name == "cuCtxGetDevice";
}

/// What every function does first.
template <auto Member, class... Arguments>
void* Checked(const char* given_name, CUresult (* /*type*/)(Arguments...)) {
  static const std::string kName = given_name;
  return reinterpret_cast<void*>(+[](Arguments... arguments) {
    TheState().calls.push_back(kName);
    Breach(in_callback, kName + " in a callback");
    if (NeedsContext(kName) && Current() == nullptr)
      return Breach(true, kName + " with no context"), CUDA_ERROR_INVALID_CONTEXT;
    if (const auto failure = TheState().fail_next.extract(kName)) return failure.mapped();
    return Table().*Member != nullptr ? (Table().*Member)(arguments...) : CUDA_ERROR_NOT_SUPPORTED;
  });
}

}  // namespace
}  // namespace driver_double

// NOLINTNEXTLINE(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
CUresult cuGetProcAddress_v2(const char* symbol, void** address, int version, cuuint64_t /*flags*/,
                             CUdriverProcAddressQueryResult* /*status*/) {
  using hotforge::cuda::detail::Driver;
  *address = nullptr;
#define OFFER(name, wanted)                                     \
  if (symbol == std::string_view(#name) && version == (wanted)) \
    *address = driver_double::Checked<&Driver::name>(#name, Driver().name);
  HOTFORGE_DRIVER_FUNCTIONS(OFFER)
  return CUDA_SUCCESS;
}
