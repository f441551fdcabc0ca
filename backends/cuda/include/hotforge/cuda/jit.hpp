#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <cuda_runtime_api.h>

#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hotforge/cache.hpp>
#include <hotforge/cuda/backend.hpp>
#include <hotforge/cuda/kernel.hpp>
#include <hotforge/detail/host/kept_until_unload.hpp>
#include <hotforge/policy/async.hpp>
#include <hotforge/policy/break_even.hpp>
#include <memory>
#include <optional>
#include <utility>

namespace hotforge::cuda {

/// This is the type of the cache that the `Jit`s of one executable or shared object share in each CUDA context.
using JitCache = Cache<Backend, Async<BreakEven>>;

/// Holds the settings that `SetJitOptions` takes. Members may be added.
struct JitOptions {
  hotforge::Options cache{};  ///< Sets the budgets, the store, the observer and the warnings.
  Options backend{};          ///< Sets how code is compiled.
  Async<BreakEven> policy{};  ///< Sets the guesses of a build's cost, and how many builds may be outstanding.
};

/// Says how a `Jit` launches. It has the members of a Launch, and takes the CUDA runtime's types for them too.
struct JitLaunch {
  /// Is a `cudaStream_t`, or a Stream.
  struct AnyStream {
    // NOLINTBEGIN(google-explicit-constructor)
    /// Takes a stream of the runtime's.
    AnyStream(cudaStream_t given = nullptr) : handle(given) {}
    /// Takes the handle of `given`.
    AnyStream(Stream& given) : handle(given.handle()) {}
    // NOLINTEND(google-explicit-constructor)
    cudaStream_t handle;  ///< Null is the default stream, as for `<<<>>>`.
  };

  /// Is up to three numbers, a `dim3` or a Dim3.
  struct Size : Dim3 {
    // NOLINTBEGIN(google-explicit-constructor)
    /// Takes the sizes along x, y and z. Each that is left out is 1.
    template <std::integral... Numbers>
    Size(Numbers... numbers) : Dim3{static_cast<std::int64_t>(numbers)...} {}
    /// Takes the runtime's type.
    Size(const dim3& size) : Dim3{size.x, size.y, size.z} {}
    /// Takes Hotforge's.
    Size(const Dim3& size) : Dim3(size) {}
    // NOLINTEND(google-explicit-constructor)
  };

  AnyStream stream{};            ///< Must be of the thread's current context.
  Size grid{};                   ///< Counts the blocks.
  Size block{};                  ///< Counts the threads in each block.
  std::size_t shared_bytes = 0;  ///< This is the dynamic shared memory of each block.
  Size cluster{};                ///< Counts the blocks in each cluster.
};

namespace detail {

/// One node of a list that has a `T` for each context, and that only grows. Any thread may use it.
template <std::destructible T>
struct ForContext {
  /// Returns the context's `T`, and lists what `make` returns if there is none.
  template <std::invocable Make>
  static T& Find(std::atomic<ForContext*>& list, std::uint64_t context, const Make& make) {
    for (std::atomic<ForContext*>* place = &list;; place = &place->load()->next) {
      if (place->load() == nullptr) [[unlikely]]
        core::kept_until_unload.Offer(*place, std::unique_ptr<ForContext>(new ForContext{context, make()}));
      if (place->load()->context == context) return place->load()->value;
    }
  }

  std::uint64_t context;
  T value;
  std::atomic<ForContext*> next{nullptr};
};

/// What the Jits share in one context. Without a cache, they launch their kernels as built.
struct JitContext {
  absl::StatusOr<Device> device;
  std::unique_ptr<JitCache> cache{};
};

[[gnu::visibility("hidden")]] inline std::atomic<JitOptions*> jit_options{nullptr};
[[gnu::visibility("hidden")]] inline std::atomic<ForContext<JitContext>*> jit_contexts{nullptr};

/// Has the runtime make its context current first if the thread has none, as any launch does.
[[gnu::visibility("hidden")]] inline std::optional<std::uint64_t> RuntimeContextId() {
  if (const std::optional<std::uint64_t> id = CurrentContextId()) [[likely]]
    return id;
  int ordinal = 0;
  return cudaGetDevice(&ordinal) == cudaSuccess && cudaSetDevice(ordinal) == cudaSuccess ? CurrentContextId()
                                                                                         : std::nullopt;
}

/// The context must be current.
[[gnu::visibility("hidden")]] inline JitContext& JitContextFor(std::uint64_t id) {
  return ForContext<JitContext>::Find(jit_contexts, id, [] {
    core::kept_until_unload.Offer(jit_options, std::make_unique<JitOptions>());
    const JitOptions& options = *jit_options.load();
    JitContext context{Device::Borrow()};
    auto backend = context.device.ok() ? Backend::Create(*context.device, options.backend) : context.device.status();
    if (backend.ok()) context.cache = std::make_unique<JitCache>(*std::move(backend), options.policy, options.cache);
    return context;
  });
}

#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
constexpr bool kDefaultStreamIsPerThread = true;
#else
constexpr bool kDefaultStreamIsPerThread = false;
#endif

}  // namespace detail

/// Sets up the caches of this executable's or shared object's `Jit`s. It fails if one of those has been called already,
/// or `GetJitCache` has. It is thread-safe.
[[gnu::visibility("hidden")]] inline absl::Status SetJitOptions(const JitOptions& options) {
  if (hotforge::detail::kept_until_unload.Offer(detail::jit_options, std::make_unique<JitOptions>(options)))
    return absl::OkStatus();
  return absl::FailedPreconditionError(
      "the Jit cache is in use already; call SetJitOptions once, before any Jit is called");
}

/// Returns the cache for this thread's current device, for its `Stats`, `Drain` or `Clear`. It returns null if there is
/// no GPU, or if `Backend::Create` fails with the options. It is thread-safe.
[[gnu::visibility("hidden")]] inline JitCache* GetJitCache() {
  const std::optional<std::uint64_t> id = detail::RuntimeContextId();
  return id ? detail::JitContextFor(*id).cache.get() : nullptr;
}

/// `kPerThread` follows the file's `--default-stream`; leave it out.
template <FunctionType F, auto Kernel, bool kPerThread = detail::kDefaultStreamIsPerThread>
  requires detail::GlobalFunction<Kernel>
class Jit;

/// Launches a kernel, and specializes it in the background for each signature whose launches have taken long enough to
/// pay for a compile. A launch never waits for a compile: whenever there is no compiled code, the kernel runs as built.
///
///     static cuda::Jit<absl::Status(cuda::Launch, float*, Const<int>), Scale> scale;
///     scale({stream, blocks, 256}, values, 3);
///
/// It holds nothing, since all objects of one type share their code. So any thread may call one, on any device.
template <class First, class... Params, auto Kernel, bool kPerThread>
class Jit<absl::Status(First, Params...), Kernel, kPerThread> {
 public:
  /// Queues the kernel on the thread's current device. It fails where `<<<>>>` would, or if a constant cannot be copied
  /// there.
  [[gnu::visibility("hidden")]] absl::Status operator()(const JitLaunch& given,
                                                        hotforge::detail::Passed<Params>... arguments) const {
    const std::optional<std::uint64_t> id = detail::RuntimeContextId();
    if (!id) return absl::FailedPreconditionError("the CUDA runtime has no device to launch on");
    const Defined& defined = detail::ForContext<Defined>::Find(programs_, *id, [&] { return Define(*id); });
    if (!defined.device->ok()) return defined.device->status();
    auto* const stream = kPerThread && given.stream.handle == nullptr ? cudaStreamPerThread : given.stream.handle;
    const Launch launch{{**defined.device, stream}, given.grid, given.block, given.shared_bytes, given.cluster};
    return defined.program ? (*defined.program)(launch, arguments...) : defined.as_built(launch, arguments...);
  }

 private:
  using Type = absl::Status(First, Params...);

  struct Defined {
    const absl::StatusOr<Device>* device;
    detail::Fallback<Type> as_built;
    std::optional<Program<Backend, Type>> program{};
  };

  [[gnu::noinline, gnu::visibility("hidden")]] static Defined Define(std::uint64_t id) {
    detail::JitContext& context = detail::JitContextFor(id);
    Defined defined{&context.device, FromKernel<Kernel>().template FallbackFor<Type>()};
    if (!context.cache) return defined;
    defined.program = context.cache->Define<Type>(hotforge::detail::NameOf<Kernel>(), FromKernel<Kernel>());
    hotforge::detail::ProgramAccess::FallBackOnAnyError(*defined.program);
    return defined;
  }

  // NOLINTNEXTLINE(readability-identifier-naming): it is a private member.
  [[gnu::visibility("hidden")]] static inline std::atomic<detail::ForContext<Defined>*> programs_{nullptr};
};

}  // namespace hotforge::cuda
