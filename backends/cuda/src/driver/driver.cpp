#include "driver.hpp"

#include <absl/strings/str_cat.h>
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <hotforge/detail/base/never_freed.hpp>
#include <hotforge/detail/host/cancellation.hpp>
#include <memory>

namespace hotforge::cuda::detail {
namespace {

absl::StatusOr<Driver> Load() {
  const hotforge::detail::DeferCancellation defer;
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return absl::NotFoundError(absl::StrCat("the NVIDIA driver is not installed: ", dlerror()));
  const auto find = reinterpret_cast<PFN_cuGetProcAddress_v12000>(dlsym(library, "cuGetProcAddress_v2"));
  absl::Status status;
  const auto address_of = [&](const char* name, int version) {
    void* address = nullptr;
    const CUresult result = find != nullptr ? find(name, &address, version, CU_GET_PROC_ADDRESS_LEGACY_STREAM, nullptr)
                                            : CUDA_ERROR_NOT_FOUND;
    if (result == CUDA_ERROR_STUB_LIBRARY) {
      status.Update(absl::NotFoundError("libcuda.so.1 is the toolkit's stub; install the NVIDIA driver"));
    } else if (result != CUDA_SUCCESS || address == nullptr) {
      status.Update(
          absl::NotFoundError(absl::StrCat("the NVIDIA driver lacks ", name, "; it must support CUDA 12.4 or later")));
    }
    return address;
  };
  Driver table;
#define HOTFORGE_FIND(name, version) table.name = reinterpret_cast<decltype(table.name)>(address_of(#name, version));
  HOTFORGE_DRIVER_FUNCTIONS(HOTFORGE_FIND)
#undef HOTFORGE_FIND
  // A library that stayed loaded would hide one that is installed later. One that has been started must stay.
  if (!status.ok()) dlclose(library);
  if (status.ok()) status = table.Check(table.cuInit(0), "starting the NVIDIA driver");
  if (!status.ok()) return status;
  return table;
}

absl::StatusCode CodeOf(CUresult result) {
  // These errors leave the context unusable. They are given as numbers because older headers do not name them all.
  constexpr std::array kSticky{226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911};
  if (std::ranges::find(kSticky, static_cast<int>(result)) != kSticky.end()) return absl::StatusCode::kAborted;
  switch (result) {
    case CUDA_ERROR_OUT_OF_MEMORY: return absl::StatusCode::kResourceExhausted;
    case CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE:
    case CUDA_ERROR_INVALID_CLUSTER_SIZE: return absl::StatusCode::kInvalidArgument;
    case CUDA_ERROR_NO_DEVICE:
    case CUDA_ERROR_INVALID_DEVICE: return absl::StatusCode::kNotFound;
    case CUDA_ERROR_DEINITIALIZED:
    case CUDA_ERROR_NOT_INITIALIZED:
    case CUDA_ERROR_CONTEXT_IS_DESTROYED:
    case CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED: return absl::StatusCode::kUnavailable;
    default: return absl::StatusCode::kInternal;
  }
}

}  // namespace

// There is no lock, for the reason that MadeOnce gives.
absl::StatusOr<const Driver*> Driver::Get(std::atomic<const Driver*>& loaded) {
  const Driver* kept = loaded.load();
  if (kept != nullptr) return kept;
  const absl::StatusOr<Driver> table = Load();
  if (!table.ok()) return table.status();
  auto made = std::make_unique<const Driver>(*table);
  return loaded.compare_exchange_strong(kept, made.get()) ? hotforge::detail::NeverFreed(made.release()) : kept;
}

absl::StatusOr<const Driver*> Driver::Get() {
  static std::atomic<const Driver*> loaded{nullptr};
  return Get(loaded);
}

bool Driver::MeansWorkIsOver(CUresult result) {
  return result == CUDA_SUCCESS || result == CUDA_ERROR_CONTEXT_IS_DESTROYED || result == CUDA_ERROR_DEINITIALIZED ||
         CodeOf(result) == absl::StatusCode::kAborted;
}

absl::Status Driver::Check(CUresult result, std::string_view action) const {
  if (result == CUDA_SUCCESS) return absl::OkStatus();
  const char* name = nullptr;
  cuGetErrorName(result, &name);
  return {CodeOf(result),
          absl::StrCat(std::string(action), " failed: ", name != nullptr ? name : "error", " (", result, ")")};
}

}  // namespace hotforge::cuda::detail
