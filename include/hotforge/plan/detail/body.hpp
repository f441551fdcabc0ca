#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hotforge/detail/base/fail.hpp>
#include <hotforge/plan/addresses.hpp>
#include <hotforge/plan/detail/arrange.hpp>
#include <hotforge/plan/detail/externals.hpp>
#include <hotforge/plan/detail/thunks.hpp>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace hotforge::plan::detail {

/// Holds a built plan: its layout, and its steps in the order that they run. The cache and each queued host run share
/// it, so a run outlasts the plan's eviction. It never changes after `Build`, so any thread may use it.
template <Stream S>
class Body {
 public:
  /// Schedules `graph`, places its temporaries and gets its kernels. `thunks[i]` runs the graph's node `i`. No kernel
  /// is compiled unless the whole graph is valid.
  static absl::StatusOr<std::shared_ptr<const Body>> Build(std::string name, const Graph& graph,
                                                           std::vector<std::unique_ptr<Thunk<S>>> thunks) {
    if (thunks.size() != graph.nodes().size())
      return absl::InvalidArgumentError(
          "an exception left a step half declared, and the plan's source caught it; let it pass, or return an error");
    auto body = std::make_shared<Body>();
    auto layout = std::make_shared<Layout>();
    layout->name = std::move(name);
    body->layout_ = layout;
    const absl::StatusOr<List> order = Arrange(graph, *layout);
    if (!order.ok()) return order.status();
    const List bases = body->externals_.AddBuffersOf(graph);
    body->steps_.reserve(order->size());
    for (const std::size_t node : *order) {
      ScheduledStep& step = body->steps_.emplace_back(ScheduledStep{std::move(thunks[node]), {}, body->steps_.size()});
      step.locations.resize(graph.nodes()[node].operands.size());
      const std::uintptr_t no_base = 0;
      if (absl::Status status = step.thunk->Prepare({step.locations, &no_base}); !status.ok())
        return body->WithStepLabel(step, status);
      std::ranges::transform(graph.nodes()[node].operands, step.locations.begin(), [&](const Use& operand) {
        return OperandLocation{bases[operand.buffer], layout->buffers[operand.buffer].offset + operand.begin};
      });
    }
    return body;
  }

  [[nodiscard]] const std::shared_ptr<const Layout>& layout() const { return layout_; }
  [[nodiscard]] const Externals& externals() const { return externals_; }

  /// Runs or queues the steps in order, and stops at the first error or exception. `bases` has the run's base
  /// addresses, with the arena's first. `before_step` is called before each step, so that a profiler can note the time.
  template <std::invocable BeforeStep>
  absl::Status Run(S* stream, const std::uintptr_t* bases, const BeforeStep& before_step) const {
    const ScheduledStep* current = nullptr;
    const absl::Status status = hotforge::detail::Guarded([&] {
      for (const ScheduledStep& step : steps_) {
        current = &step;
        before_step();
        if (absl::Status outcome = step.thunk->Run(stream, {step.locations, bases}); !outcome.ok()) return outcome;
      }
      return absl::OkStatus();
    });
    return status.ok() ? status : hotforge::detail::Prefixed(layout_->name, WithStepLabel(*current, status));
  }

 private:
  /// Pairs a step's thunk with the locations of its operands.
  struct ScheduledStep {
    std::unique_ptr<Thunk<S>> thunk;
    std::vector<OperandLocation> locations;
    std::size_t profile_index;  // Its index in `Layout::steps`.
  };

  [[nodiscard]] absl::Status WithStepLabel(const ScheduledStep& step, const absl::Status& error) const {
    return hotforge::detail::Prefixed(std::string("step ").append(Quoted(layout_->steps[step.profile_index].label)),
                                      error);
  }

  // The layout is a separate object, so that a profile can keep it without keeping the kernels loaded.
  std::shared_ptr<const Layout> layout_;
  Externals externals_;
  std::vector<ScheduledStep> steps_;
};

}  // namespace hotforge::plan::detail
