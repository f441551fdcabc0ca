#pragma once

#include <absl/status/statusor.h>
#include <cuda.h>
#include <cudaTypedefs.h>

#include <atomic>
#include <cstddef>
#include <string_view>

// Lists each driver function with the CUDA version of the signature that this code calls. Asking for the headers' own
// version instead would give some functions, such as cuCtxGetDevice, a signature with more arguments.
#define HOTFORGE_DRIVER_FUNCTIONS(X)          \
  X(cuCtxGetCurrent, 4000)                    \
  X(cuCtxGetDevice, 2000)                     \
  X(cuCtxGetId, 12000)                        \
  X(cuCtxPopCurrent, 4000)                    \
  X(cuCtxPushCurrent, 4000)                   \
  X(cuDeviceGet, 2000)                        \
  X(cuDeviceGetAttribute, 2000)               \
  X(cuDeviceGetName, 2000)                    \
  X(cuDevicePrimaryCtxRelease, 11000)         \
  X(cuDevicePrimaryCtxRetain, 7000)           \
  X(cuDriverGetVersion, 2020)                 \
  X(cuEventCreate, 2000)                      \
  X(cuEventDestroy, 4000)                     \
  X(cuEventElapsedTime, 2000)                 \
  X(cuEventQuery, 2000)                       \
  X(cuEventRecord, 2000)                      \
  X(cuEventSynchronize, 2000)                 \
  X(cuFuncGetAttribute, 2020)                 \
  X(cuFuncGetParamInfo, 12040)                \
  X(cuFuncSetAttribute, 9000)                 \
  X(cuGetErrorName, 6000)                     \
  X(cuGraphRetainUserObject, 11030)           \
  X(cuInit, 2000)                             \
  X(cuLaunchHostFunc, 10000)                  \
  X(cuLaunchKernel, 4000)                     \
  X(cuLaunchKernelEx, 11060)                  \
  X(cuLinkAddData, 6050)                      \
  X(cuLinkComplete, 5050)                     \
  X(cuLinkCreate, 6050)                       \
  X(cuLinkDestroy, 5050)                      \
  X(cuMemAlloc, 3020)                         \
  X(cuMemAllocManaged, 6000)                  \
  X(cuMemFree, 3020)                          \
  X(cuMemcpyDtoDAsync, 3020)                  \
  X(cuMemcpyDtoHAsync, 3020)                  \
  X(cuMemcpyHtoDAsync, 3020)                  \
  X(cuMemsetD8Async, 3020)                    \
  X(cuModuleGetFunction, 2000)                \
  X(cuModuleGetGlobal, 3020)                  \
  X(cuModuleLoadData, 2000)                   \
  X(cuModuleUnload, 2000)                     \
  X(cuStreamCreate, 2000)                     \
  X(cuStreamDestroy, 4000)                    \
  X(cuStreamGetCaptureInfo, 11030)            \
  X(cuStreamGetCtx, 9020)                     \
  X(cuStreamSynchronize, 2000)                \
  X(cuStreamWaitEvent, 3020)                  \
  X(cuThreadExchangeStreamCaptureMode, 10010) \
  X(cuUserObjectCreate, 11030)

#if CUDA_VERSION < 12040
using PFN_cuFuncGetParamInfo_v12040 = CUresult (*)(CUfunction, std::size_t, std::size_t*, std::size_t*);
#endif

namespace hotforge::cuda::detail {

/// Holds pointers to the driver's functions. They are looked up at run time, so that a program can start on a machine
/// with no driver. It never changes once loaded, so any thread may use it.
struct Driver {
  // Macros in cuda.h rename some of these members. That is harmless, because they rename each use too.
#define HOTFORGE_DECLARE(name, version) PFN_##name##_v##version name = nullptr;
  HOTFORGE_DRIVER_FUNCTIONS(HOTFORGE_DECLARE)
#undef HOTFORGE_DECLARE

  /// Loads and initializes the driver, unless `loaded` has it already. After a failure, the next call tries again.
  static absl::StatusOr<const Driver*> Get(std::atomic<const Driver*>& loaded);
  /// Does that for the process's one table.
  static absl::StatusOr<const Driver*> Get();

  /// Returns whether this result of a wait or a query means that the work has finished or will never run.
  static bool MeansWorkIsOver(CUresult result);

  /// Turns `result` into a Status whose message starts with `action`. An error that leaves the context unusable becomes
  /// `Aborted`, so that the cache does not take it for a fault in the code or in a stored record.
  [[nodiscard]] absl::Status Check(CUresult result, std::string_view action) const;
};

}  // namespace hotforge::cuda::detail
