#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <cuda_runtime_api.h>

#include <array>
#include <concepts>
#include <cstddef>
#include <hotforge/cuda/detail/built_kernel.hpp>
#include <hotforge/cuda/detail/kernel_parameters.hpp>
#include <hotforge/cuda/launch.hpp>
#include <hotforge/cuda/source.hpp>
#include <hotforge/detail/base/type_name.hpp>
#include <hotforge/detail/key/tuned_values.hpp>
#include <hotforge/signature.hpp>
#include <memory>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

namespace hotforge {

/// \cond
// CUDA's small vectors can be constants.
template <class Vector>
  requires(
      !detail::HanaStruct<Vector> &&
      std::disjunction_v<std::is_same<Vector, dim3>, std::is_same<Vector, int2>, std::is_same<Vector, int3>,
                         std::is_same<Vector, int4>, std::is_same<Vector, uint2>, std::is_same<Vector, uint3>,
                         std::is_same<Vector, uint4>, std::is_same<Vector, float2>, std::is_same<Vector, float3>,
                         std::is_same<Vector, float4>, std::is_same<Vector, double2>, std::is_same<Vector, double3>>)
void HotforgeConstants(Constants& keep, const Vector& vector) {
  keep(vector.x, vector.y);
  if constexpr (requires { vector.z; }) keep(vector.z);
  if constexpr (requires { vector.w; }) keep(vector.w);
}
/// \endcond

}  // namespace hotforge

namespace hotforge::cuda {
namespace detail {

// The linker defines these around the records of this binary's kernels, if it has any.
[[gnu::weak, gnu::visibility("hidden")]] extern const char kFirstRecord[] __asm__("__start_hotforge_kernels_1");
[[gnu::weak, gnu::visibility("hidden")]] extern const char kEndOfRecords[] __asm__("__stop_hotforge_kernels_1");

/// Calls the runtime's function that finds something by its address in host code. Each binary may have its own runtime.
template <class Found, cudaError_t (*kFind)(Found*, const void*)>
[[gnu::visibility("hidden")]] absl::StatusOr<Found> AskRuntime(const void* symbol) {
  Found found = nullptr;
  const cudaError_t error = kFind(&found, symbol);
  if (error == cudaSuccess) return found;
  cudaGetLastError();  // The program must not take it for an error of its own.
  return absl::FailedPreconditionError(std::string("the CUDA runtime cannot find a kernel or a variable: ") +
                                       cudaGetErrorString(error));
}

template <auto Kernel>
concept GlobalFunction = std::is_function_v<std::remove_pointer_t<decltype(Kernel)>>;

template <FunctionType F>
class Fallback;

/// Calls a KernelAsBuilt with a program's arguments.
template <class First, class... Params>
class Fallback<absl::Status(First, Params...)> {
 public:
  explicit Fallback(Source source) : kernel_(std::move(source)) {}

  absl::Status operator()(const Launch& launch, core::Borrowed<Params>... arguments) const {
    if (!kernel_.has_tiling()) return Enqueue(launch, nullptr, arguments...);
    const auto spec = Signature<absl::Status(First, Params...)>::Specialize("the kernel", launch, arguments...);
    if (!spec.ok()) return spec.status();
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return Enqueue(launch, &*spec, AsInKey<Params>(*spec, I + 1, arguments)...);
    }(std::index_sequence_for<Params...>{});
  }

 private:
  /// A tuned value that is not listed is not the one that the tiling is for.
  template <class P>
  static decltype(auto) AsInKey([[maybe_unused]] const Specialization& spec, [[maybe_unused]] std::size_t parameter,
                                [[maybe_unused]] core::Borrowed<P> argument) {
    if constexpr (core::kIsTuned<P>) {
      return spec.Constant<ValueOf<P>>(parameter);
    } else {
      return argument;
    }
  }

  absl::Status Enqueue(const Launch& launch, const Specialization* spec, core::Borrowed<Params>... arguments) const {
    const std::array<const void*, sizeof...(Params)> addresses{static_cast<const void*>(std::addressof(arguments))...};
    return kernel_.Enqueue(launch, spec, addresses);
  }

  KernelAsBuilt kernel_;
};

}  // namespace detail

/// This is what `FromKernel` returns. Set `tiling`, `cooperative` or `shared_memory_carveout` on it as on any Source,
/// and give it to `Cache::Define`. It is a plain value.
template <auto Kernel>
  requires detail::GlobalFunction<Kernel>
struct [[gnu::visibility("hidden")]] KernelSource : Source {
  /// Returns the source for a program of type `F`, and stops the build if the kernel does not suit that.
  template <FunctionType F>
  [[nodiscard]] Source For() const {
    Source source = *this;
    source.built = std::make_shared<const detail::BuiltKernel>(detail::BuiltKernel{
        hotforge::detail::NameOf<Kernel>(),
        reinterpret_cast<const void*>(Kernel),
        {+detail::kFirstRecord, +detail::kEndOfRecords},
        Describe(static_cast<F*>(nullptr), Kernel),
        &detail::AskRuntime<cudaFunction_t, cudaGetFuncBySymbol>,
        &detail::AskRuntime<void*, cudaGetSymbolAddress>,
    });
    return source;
  }

  /// \cond
  // Returns a callable that takes the arguments of such a program, and launches the kernel as it was built.
  template <FunctionType F>
  [[nodiscard]] detail::Fallback<F> FallbackFor() const {
    return detail::Fallback<F>(For<F>());
  }
  /// \endcond

 private:
  template <class R, class First, class... Params, class... Taken>
  static std::vector<detail::BuiltParameter> Describe(R (* /*program*/)(First, Params...),
                                                      void (* /*kernel*/)(Taken...)) {
    static_assert(std::same_as<R, absl::Status> && std::same_as<detail::ValueOf<First>, Launch>,
                  "hotforge: a CUDA program returns absl::Status, and its first parameter is a cuda::Launch");
    static_assert(sizeof...(Params) == sizeof...(Taken),
                  "hotforge: after its Launch, the program must have one parameter for each of the kernel's");
    if constexpr (sizeof...(Params) == sizeof...(Taken)) {
      return {detail::DescribeParameter<Params, Taken>()...};
    } else {
      return {};
    }
  }
};

/// Makes a source of a `__global__` function, or of an instance of such a template, whose file `hotforge-c++` has built
/// into this executable or shared object. The kernel as it was built is the program's fallback.
template <auto Kernel>
  requires detail::GlobalFunction<Kernel>
[[gnu::visibility("hidden")]] KernelSource<Kernel> FromKernel() {
  return {};
}

}  // namespace hotforge::cuda
