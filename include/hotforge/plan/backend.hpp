#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include <array>
#include <concepts>
#include <cstddef>
#include <functional>
#include <hotforge/detail/dispatch/result.hpp>
#include <hotforge/plan/builder.hpp>
#include <hotforge/plan/detail/body.hpp>
#include <hotforge/plan/layout.hpp>
#include <hotforge/plan/runner.hpp>
#include <hotforge/stream/stream.hpp>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>

namespace hotforge::plan {

/// Holds one specialization's steps, and a Lease on each of its kernels. It never changes, so any thread may use it.
template <Stream S>
class Plan {
 public:
  /// Queues a run. The caller's memory must stay valid until the stream has passed it.
  template <class Prototype, class... Arguments>
  absl::Status Call(Runner<S>& runner, const Arguments&... arguments) const {
    static_assert(std::same_as<typename std::function<Prototype>::result_type, absl::Status>,
                  "hotforge: a plan must be declared to return absl::Status");
    const std::array<detail::RunArgument, 1 + sizeof...(Arguments)> given{detail::RunArgument{},
                                                                          detail::RunArgument::Of(arguments)...};
    return runner.Run(body_, given);
  }

  /// Returns the order of the steps and the places of the buffers, for `FormatTable` or `FormatGraphviz`.
  [[nodiscard]] const Layout& layout() const { return *body_->layout(); }

  /// Estimates the plan's own size. It leaves out the kernels, which their own cache counts, and the Runner's arena.
  [[nodiscard]] std::size_t SizeBytes() const {
    constexpr std::size_t kBytesPerThunk = 256;
    return sizeof(Layout) + layout().steps.size() * (sizeof(Layout::Step) + kBytesPerThunk) +
           layout().buffers.size() * sizeof(Layout::Buffer);
  }

 private:
  friend class Backend<S>;
  explicit Plan(std::shared_ptr<const detail::Body<S>> body) : body_(std::move(body)) {}

  std::shared_ptr<const detail::Body<S>> body_;
};

/// Lets a Cache hold plans for one kind of stream. Declare each plan as `absl::Status(Runner<S>&, ...)`. Plans are
/// never stored, though their kernels can be. It has no state, so any thread may use it.
template <Stream S>
class Backend {
 public:
  /// This is what `Lease::executable` returns for a plan.
  using Executable = Plan<S>;

  /// Wraps the function that declares a plan, which takes a `Builder<S>&` and returns nothing or a Status. The function
  /// may be called from many threads at once.
  class Source {
   public:
    /// Keeps a copy of `describe`, which is called once for each build of the plan.
    template <std::invocable<Builder<S>&> Describe>
    Source(Describe describe)  // NOLINT(google-explicit-constructor): Define takes the function itself.
        : describe_([describe = std::move(describe)](Builder<S>& builder) -> absl::Status {
            return hotforge::detail::AsResult<decltype(describe(builder))>([&] { return describe(builder); });
          }) {}

   private:
    friend class Backend;
    std::function<absl::Status(Builder<S>&)> describe_;
  };

  /// Runs the source's function, checks and orders its steps, and gets the code of each kernel. It fails on the first
  /// mistake in the plan, or if a kernel cannot be built.
  static absl::StatusOr<Executable> Compile(const Source& source, const Specialization& spec) {
    Builder<S> builder(spec);
    if (absl::Status status = source.describe_(builder); !status.ok()) return status;
    auto body = detail::Body<S>::Build(spec.ToString(), builder.graph_, std::move(builder.thunks_));
    if (!body.ok()) return body.status();
    return Plan<S>(*std::move(body));
  }
};

}  // namespace hotforge::plan
