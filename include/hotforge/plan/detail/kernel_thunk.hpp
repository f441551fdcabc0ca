#pragma once

#include <absl/status/status.h>

#include <concepts>
#include <hotforge/plan/detail/kernel_arguments.hpp>
#include <hotforge/plan/detail/thunks.hpp>
#include <hotforge/program.hpp>
#include <memory>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>

namespace hotforge::plan::detail {

/// Calls one kernel. Each of `Bound` is a function from `Bind` that gives one argument for a run. `Prepare` compiles or
/// finds the kernel and keeps a Lease on it, so a run makes no lookup. Each run has the same keyed values, so it
/// compares none either. After that any thread may call `Run`.
template <Stream S, hotforge::Backend B, FunctionType F, std::move_constructible... Bound>
class KernelThunk final : public Thunk<S> {
 public:
  explicit KernelThunk(Program<B, F> program, Bound... bound)
      : bound_(std::move(bound)...), program_(std::move(program)) {}

  absl::Status Prepare(const Addresses& null_addresses) override {
    const std::optional<Program<B, F>> program = std::exchange(program_, std::nullopt);
    if (!program) return absl::OkStatus();
    auto lease =
        std::apply([&](const Bound&... bound) { return program->Get(bound(nullptr, null_addresses)...); }, bound_);
    if (!lease.ok()) return lease.status();
    lease_ = *std::move(lease);
    return absl::OkStatus();
  }

  absl::Status Run(S* stream, const Addresses& at) const override {
    const auto call = [&](const Bound&... bound) {
      return hotforge::detail::ProgramAccess::CallUnchecked(lease_, bound(stream, at)...);
    };
    return hotforge::detail::AsResult<decltype(std::apply(call, bound_))>([&] { return std::apply(call, bound_); });
  }

 private:
  Lease<B, F> lease_;
  std::tuple<Bound...> bound_;
  std::optional<Program<B, F>> program_;  // `Prepare` drops it.
};

/// Binds each argument, which adds its buffers to the graph's latest step, and returns that step's thunk.
template <Stream S, hotforge::Backend B, class R, class... Params, class... Given>
std::unique_ptr<Thunk<S>> MakeKernelThunk(Graph& graph, const Program<B, R(Params...)>& program,
                                          const Given&... given) {
  static_assert(sizeof...(Params) == sizeof...(Given), "hotforge: a step must give each of the kernel's parameters");
  static_assert(std::is_void_v<R> || std::same_as<R, absl::Status>,
                "hotforge: a step cannot return a value; write it to a buffer");
  static_assert(HostStream<S> != (LaunchOn<std::remove_cvref_t<hotforge::detail::Passed<Params>>, S> || ...),
                "hotforge: the kernel does not run on this plan's kind of stream");
  using Made = KernelThunk<S, B, R(Params...), decltype(Bind<Params, S>(graph, given))...>;
  // Braces make the calls to Bind run from left to right, so operands are numbered in the order of the arguments.
  return std::unique_ptr<Thunk<S>>(new Made{program, Bind<Params, S>(graph, given)...});
}

}  // namespace hotforge::plan::detail
