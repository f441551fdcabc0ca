#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include <atomic>
#include <functional>
#include <hotforge/cache.hpp>
#include <hotforge/cpu/backend.hpp>
#include <hotforge/cpu/kernel.hpp>
#include <hotforge/detail/base/type_name.hpp>
#include <hotforge/detail/host/caller_state.hpp>
#include <hotforge/detail/host/kept_until_unload.hpp>
#include <hotforge/policy/async.hpp>
#include <hotforge/policy/break_even.hpp>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

namespace hotforge::cpu {

/// This is the type of the cache that every `Jit` in a process shares.
using JitCache = Cache<Backend, Async<BreakEven>>;

/// Holds the settings that `SetJitOptions` takes. Members may be added.
struct JitOptions {
  hotforge::Options cache{};  ///< Sets the budgets, the store, the observer and the warnings.
  Options backend{};          ///< Sets how code is compiled.
  Async<BreakEven> policy{};  ///< Sets the guesses of a build's cost, and how many builds may be outstanding.
};

namespace detail {

[[gnu::visibility("hidden")]] inline std::atomic<JitCache*> jit_cache{nullptr};

/// Returns the process's cache, and makes it if there is none. Giving options is an error if there is one.
///
/// The dynamic loader picks one binary's copy of this function for the whole process, by a name that the package's
/// flags export. That binary owns the cache, and stays loaded for as long as any other uses it.
// NOLINTNEXTLINE(readability-identifier-naming): the flags have this name.
extern "C" [[gnu::visibility("default"), gnu::noinline]] inline JitCache* hotforge_jit_cache(const JitOptions* options,
                                                                                             absl::Status* error) {
  if (jit_cache.load() == nullptr) {
    const JitOptions chosen = options != nullptr ? *options : JitOptions();
    absl::StatusOr<Backend> backend = Backend::Create(chosen.backend);
    if (!backend.ok()) return *error = backend.status(), nullptr;
    if (hotforge::detail::kept_until_unload.Offer(
            jit_cache, std::make_unique<JitCache>(*std::move(backend), chosen.policy, chosen.cache))) {
      return jit_cache.load();
    }
  }
  if (options != nullptr) {
    *error = absl::FailedPreconditionError(
        "the Jit cache is in use already; call SetJitOptions once, before any Jit is called");
  }
  return jit_cache.load();
}

/// Returns the function's own result, from that of a program which falls back on any error.
template <class R>
[[gnu::always_inline]] inline R WithoutStatus([[maybe_unused]] hotforge::detail::ResultFor<R>&& result) {
  if constexpr (std::same_as<hotforge::detail::ResultFor<R>, R>) {
    return std::move(result);
  } else if constexpr (!std::is_void_v<R>) {
    return *std::move(result);
  }
}

}  // namespace detail

/// Sets up the cache that every `Jit` shares. It fails if an option is out of range, or if that cache has been made
/// already, which the first call of a `Jit` or of `GetJitCache` does. It is thread-safe.
inline absl::Status SetJitOptions(const JitOptions& options) {
  absl::Status error;
  detail::hotforge_jit_cache(&options, &error);
  return error;
}

/// Returns the cache that every `Jit` shares, for its `Stats`, `Drain` or `Clear`. It makes the cache if there is none,
/// and returns null if no backend can be made. It is thread-safe.
inline JitCache* GetJitCache() {
  absl::Status error;
  return detail::hotforge_jit_cache(nullptr, &error);
}

template <FunctionType F, auto Kernel>
  requires detail::KernelFunction<Kernel>
class Jit;

/// Calls a function, and specializes it in the background for each signature that has been called enough to pay for a
/// compile. A call never waits for a compile and never fails: whenever there is no compiled code, it runs the function.
/// So it does while finding the code takes longer than the code saves.
///
///     static cpu::Jit<long(long, Const<int>), Power> power;
///     long y = power(2, 10);
///
/// It holds nothing, since all objects of one type share their code. So any thread may call one at any time, even
/// before `main` or during exit.
template <class R, class... Params, auto Kernel>
class Jit<R(Params...), Kernel> {
 public:
  /// Runs the code for these arguments if it is ready, and otherwise the function itself. An exception from either
  /// reaches the caller.
  [[gnu::always_inline]] R operator()(detail::Passed<Params>... arguments) const {
    const Defined* program = program_.load(std::memory_order_acquire);
    if (program == nullptr) [[unlikely]] {
      program = Define();
      if (program == nullptr) return std::invoke(Kernel, std::forward<detail::Passed<Params>>(arguments)...);
    }
    return hotforge::detail::ProgramAccess::CallThroughGate(*program, Kernel, &detail::WithoutStatus<R>,
                                                            std::forward<detail::Passed<Params>>(arguments)...);
  }

  /// Does what `Program::Bind` does. The callable returns the function's plain result, and never waits or fails.
  template <class... Given>
  [[nodiscard, gnu::visibility("hidden")]] auto Bind(Given&&... constants) const {
    const Defined* program = program_.load(std::memory_order_acquire);
    return hotforge::detail::MakeBound<BoundCode, R(Params...)>(program != nullptr ? program : Define(),
                                                                std::forward<Given>(constants)...);
  }

 private:
  using Defined = Program<Backend, R(Params...)>;

  /// Is the code of a Bound. Without a cache, it runs the function.
  class BoundCode {
   public:
    using Result = R;

    explicit BoundCode(const Defined* program,
                       hotforge::detail::Borrowed<hotforge::detail::ConstOrNot<Params>>... constants) {
      if (program != nullptr) code_.emplace(*program, constants...);
    }

    template <bool kMayChange>
    [[gnu::always_inline]] R Call(detail::Passed<Params>&&... arguments) const {
      if (!code_) [[unlikely]] {
        return std::invoke(Kernel, std::forward<detail::Passed<Params>>(arguments)...);
      }
      return detail::WithoutStatus<R>(
          code_->template Call<kMayChange>(std::forward<detail::Passed<Params>>(arguments)...));
    }

   private:
    std::optional<hotforge::detail::BoundCode<Backend, R(Params...)>> code_;
  };

  // These two are hidden, so that each shared object has a program of its own, and drops that when it is closed.
  [[gnu::noinline, gnu::visibility("hidden")]] static Defined* Define() {
    const hotforge::detail::KeptCallerState kept;
    JitCache* cache = GetJitCache();
    if (cache == nullptr) return nullptr;
    auto made = std::make_unique<Defined>(
        cache->Define<R(Params...)>(hotforge::detail::NameOf<Kernel>(), FromKernel<Kernel>(), Kernel));
    hotforge::detail::ProgramAccess::FallBackOnAnyError(*made);
    hotforge::detail::kept_until_unload.Offer(program_, std::move(made));
    return program_.load();
  }

  // NOLINTNEXTLINE(readability-identifier-naming): it is a private member.
  [[gnu::visibility("hidden")]] static inline std::atomic<Defined*> program_{nullptr};
};

}  // namespace hotforge::cpu
