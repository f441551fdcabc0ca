#pragma once

#include <absl/status/status.h>

#include <concepts>
#include <cstddef>
#include <hotforge/cache.hpp>
#include <string>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

namespace hotforge::detail {

inline absl::Status BackendLawError(std::string_view law, const Specialization& spec, const absl::Status& cause = {}) {
  return absl::FailedPreconditionError("the backend breaks the law that " + std::string(law) + ", at " +
                                       spec.ToString() + (cause.ok() ? "" : ": " + std::string(cause.message())));
}

/// Checks what a store relies on: a source always has the same identity, and its artifact can be loaded repeatedly.
template <PersistentBackend B>
absl::Status CheckPersistence(const B& backend, const typename B::Source& source, const Specialization& spec) {
  auto first = backend.Lower(source, spec);
  auto second = backend.Lower(source, spec);
  if (!first.ok() || !second.ok()) return BackendLawError("lowering can be repeated", spec);
  if (Fields(backend.Fingerprint(*first)) != Fields(backend.Fingerprint(*second)) ||
      Fields(backend.Target()) != Fields(backend.Target())) {
    return BackendLawError("the same source has the same identity", spec);
  }
  const auto artifact = EmitArtifact(backend, *first, spec, Cancellation());
  if (!artifact.ok()) return BackendLawError("compiling can be repeated", spec, artifact.status());
  // Load with a different unit than the one that was emitted, as happens after a restart.
  const auto load = [&] { return LoadArtifact(backend, *artifact, spec, *second); };
  const auto once = load();
  const auto twice = load();
  const absl::Status& loaded = once.ok() ? twice.status() : once.status();
  return loaded.ok() ? loaded : BackendLawError("an artifact loads any number of times", spec, loaded);
}

}  // namespace hotforge::detail

namespace hotforge::testing {

/// Checks a backend against what a Cache relies on, and names the first law that it breaks. It needs no test
/// framework. `reference` gives the right result of each of `calls`, which are tuples of arguments; give several, with
/// different keys. Run it under sanitizers too: a breach may show only as a race or a use after free.
template <FunctionType F, Backend B, class S, class Reference, class... Arguments>
  requires detail::SourceFor<S, B, F> && std::invocable<const Reference&, const Arguments&...>
absl::Status CheckBackendLaws(B backend, S source, const Reference& reference,
                              const std::vector<std::tuple<Arguments...>>& calls) {
  const typename B::Source adapted = detail::Adapt<B, F>(std::move(source));
  Cache<B> cache(std::move(backend));
  using Lease = typename Program<B, F>::Lease;
  std::vector<Lease> leases;
  const auto check_answers = [&](std::string_view law) {
    for (std::size_t i = 0; i < leases.size(); ++i) {
      if (leases[i] && std::apply(leases[i], calls[i]) != std::apply(reference, calls[i])) {
        return detail::BackendLawError(law, leases[i].spec());
      }
    }
    return absl::OkStatus();
  };
  const auto get = [](const Program<B, F>& program, const auto& call) {
    return std::apply([&](const auto&... arguments) { return program.Get(arguments...); }, call);
  };

  const auto program = cache.template Define<F>("law", adapted);
  for (const auto& call : calls) {
    auto lease = get(program, call);
    if (!lease.ok()) return lease.status();
    leases.push_back(*std::move(lease));
    absl::Status status = check_answers("each executable gives its own specialization's answers");
    if constexpr (PersistentBackend<B>)
      status.Update(detail::CheckPersistence(cache.backend(), adapted, leases.back().spec()));
    if (!status.ok()) return status;
  }

  // Each thread defines a program of its own, so that the cache does not merge their compiles.
  std::vector<absl::Status> outcomes(4);
  std::vector<std::jthread> threads;
  threads.reserve(outcomes.size());
  for (absl::Status& outcome : outcomes) {
    threads.emplace_back([&] {
      const auto own = cache.template Define<F>("law", adapted);
      for (std::size_t i = 0; i < calls.size(); ++i) {
        const auto lease = get(own, calls[i]);
        if (lease.ok() && std::apply(*lease, calls[i]) == std::apply(reference, calls[i])) continue;
        outcome.Update(detail::BackendLawError("compiles may run at once", leases[i].spec(), lease.status()));
      }
      outcome.Update(check_answers("calls may run at once"));
    });
  }
  threads.clear();

  cache.Clear();
  absl::Status status;
  for (const absl::Status& outcome : outcomes) status.Update(outcome);
  for (Lease& lease : leases) {
    lease = {};
    status.Update(check_answers("unloading one executable leaves the others alone"));
  }
  return status;
}

}  // namespace hotforge::testing
