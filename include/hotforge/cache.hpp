#pragma once

#include <concepts>
#include <hotforge/backend.hpp>
#include <hotforge/detail/build/compiler.hpp>
#include <hotforge/detail/dispatch/create_core.hpp>
#include <hotforge/detail/dispatch/decider_for.hpp>
#include <hotforge/detail/dispatch/fallback.hpp>
#include <hotforge/options.hpp>
#include <hotforge/policy.hpp>
#include <hotforge/policy/strict.hpp>
#include <hotforge/program.hpp>
#include <hotforge/signature.hpp>
#include <hotforge/stats.hpp>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace hotforge {
namespace detail {

/// A source that needs to know the declaration, to check or adapt itself, has `For<F>()`.
template <class S, class F>
concept AdaptsTo = requires(S&& source) { std::move(source).template For<F>(); };

/// A source that can also run without being compiled has `FallbackFor<F>()`.
template <class S, class F>
concept BringsFallback = requires(const S& source) { source.template FallbackFor<F>(); };

template <class S, class B, class F>
concept SourceFor = AdaptsTo<S, F> || std::convertible_to<S, typename B::Source>;

template <Backend B, FunctionType F, SourceFor<B, F> S>
typename B::Source Adapt(S source) {
  if constexpr (AdaptsTo<S, F>) {
    return std::move(source).template For<F>();
  } else {
    return source;
  }
}

/// `{}` suits this better than it does any class.
enum class Defaults : bool {};

template <class Callable, class F>
concept FallbackFor = !std::same_as<Callable, ProgramOptions> &&
                      FallbackTraits<typename Signature<F>::Prototype>::template Explain<Callable>();

}  // namespace detail

/// Compiles the specializations of its programs with a backend, when a policy says so, and keeps them within a budget.
/// It instantiates the steps of a build for `B`, and the decision of a miss for `P`. Any number of threads may use it
/// at once.
template <detail::ExplainedBackend B, detail::ExplainedPolicy P = Strict>
class Cache {
 public:
  /// Makes a cache whose backend, policy and options all have their defaults.
  Cache()
    requires std::default_initializable<B>
      : Cache(B()) {}

  /// Makes a cache. It starts no thread until its first build.
  explicit Cache(B backend, P policy, Options options)
      : backend_(std::make_shared<const B>(std::move(backend))),
        core_(
            detail::CreateCore(std::make_unique<const detail::DeciderFor<P>>(std::move(policy)), std::move(options))) {}

  // Inside a template, Clang lets `{.member = value}` initialize any aggregate, and drops the value if the member is
  // another type's. So neither of the next two may be preferred to the other: such a call must be ambiguous. An empty
  // policy has no member to name, and stays out of the way of the options.

  /// Makes a cache whose policy has its defaults.
  explicit Cache(B backend, Options options)
    requires std::default_initializable<P> && (!std::convertible_to<Options, P>)
      : Cache(std::move(backend), P{}, std::move(options)) {}

  /// Makes a cache whose options have their defaults.
  explicit Cache(B backend, P policy)
    requires(!std::is_empty_v<P>)
      : Cache(std::move(backend), std::move(policy), Options()) {}

  /// Does the same for a policy that has no settings.
  template <std::convertible_to<P> Empty>
    requires std::is_empty_v<P>
  explicit Cache(B backend, Empty policy) : Cache(std::move(backend), P(std::move(policy)), Options()) {}

  /// Makes a cache whose policy and options have their defaults. A second argument can only be `{}`.
  explicit Cache(B backend, detail::Defaults /*unused*/ = {})
    requires std::default_initializable<P>
      : Cache(std::move(backend), P{}, Options()) {}

  /// A cache that was moved from can only be destroyed or assigned to.
  Cache(Cache&&) noexcept = default;
  /// Ends this cache as its destructor does, and takes over the other.
  Cache& operator=(Cache other) noexcept {
    std::swap(backend_, other.backend_);
    std::swap(core_, other.core_);
    return *this;
  }

  /// Cancels queued builds and waits for running ones. Programs and Leases stay usable, without background builds.
  ~Cache() {
    if (core_) core_->Close();
  }

  /// Declares a program of type `F`, with its keyed parameters marked. The name is only a label.
  template <FunctionType F, detail::SourceFor<B, F> S = typename B::Source>
  [[nodiscard, gnu::always_inline]] Program<B, F> Define(std::string name, S source, ProgramOptions options = {}) {
    typename FallbackOf<F>::Holder fallback;
    if constexpr (detail::BringsFallback<S, F>) fallback = FallbackOf<F>::Hold(source.template FallbackFor<F>());
    return Make<F>(std::move(name), std::move(source), std::move(fallback), options,
                   detail::unload_guard_of_this_binary);
  }

  /// Declares a program with a `fallback`, which runs when there is no compiled code. It takes every argument, and must
  /// give the same answers.
  template <FunctionType F, detail::SourceFor<B, F> S = typename B::Source, detail::FallbackFor<F> Callable>
  [[nodiscard, gnu::always_inline]] Program<B, F> Define(std::string name, S source, Callable fallback,
                                                         ProgramOptions options = {}) {
    return Make<F>(std::move(name), std::move(source), FallbackOf<F>::Hold(std::move(fallback)), options,
                   detail::unload_guard_of_this_binary);
  }

  /// Returns the sum of the counts of all programs, including those that are gone.
  [[nodiscard]] hotforge::Stats Stats() const {
    hotforge::Stats total;
    core_->StatsByProgram(total);
    return total;
  }

  /// Returns the counts of each living program, in the order of their definition.
  [[nodiscard]] std::vector<ProgramStats> StatsByProgram() const {
    hotforge::Stats total;
    return core_->StatsByProgram(total);
  }

  /// Waits until every build queued or running now has been published and reported. Builds that are still queued on
  /// a user's executor run on this thread. Inside a compile, or an observer of one, it returns at once.
  void Drain() { core_->Drain(); }

  /// Drops all code and remembered failures, and cancels queued builds. Code that is running or leased is unloaded
  /// afterwards. A build that is running still adds its entry.
  [[gnu::always_inline]] void Clear() { core_->Clear(nullptr, detail::CallSite().frame()); }

  /// Forbids or allows compiles. While they are forbidden, a call whose code is neither in memory nor stored gets an
  /// error that names it, whatever the policy or fallback.
  void ForbidCompiling(bool forbidden = true) { core_->ForbidCompiling(forbidden); }

  /// Returns the backend that the cache was made with.
  [[nodiscard]] const B& backend() const { return *backend_; }

 private:
  template <FunctionType F>
  using FallbackOf = detail::FallbackTraits<typename Signature<F>::Prototype>;

  /// `Define` is always inlined so that `unload_guard` is its caller's. The linker may take this function from any
  /// binary.
  template <FunctionType F, detail::SourceFor<B, F> S>
  Program<B, F> Make(std::string name, S source, typename FallbackOf<F>::Holder fallback, const ProgramOptions& options,
                     detail::UnloadGuard& unload_guard) {
    detail::ProgramSetup setup{
        .declaration = Signature<F>::Declare(std::move(name)),
        .compiler = std::make_shared<const detail::CompilerFor<B>>(backend_, detail::Adapt<B, F>(std::move(source))),
        .options = options,
        .has_fallback = static_cast<bool>(fallback),
        .can_be_stored = PersistentBackend<B>,
        .unload_guard = &unload_guard,
    };
    return detail::ProgramAccess::Make<Program<B, F>>(core_, std::move(setup), std::move(fallback));
  }

  std::shared_ptr<const B> backend_;
  std::shared_ptr<detail::Core> core_;
};

/// Deduces the policy from `Cache(backend, policy)`.
template <detail::ExplainedBackend B, detail::ExplainedPolicy P>
Cache(B, P) -> Cache<B, P>;

}  // namespace hotforge
