#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <hotforge/plan/detail/dependencies.hpp>
#include <hotforge/plan/detail/graph.hpp>
#include <hotforge/plan/detail/packing.hpp>
#include <hotforge/plan/detail/schedulers.hpp>
#include <hotforge/plan/layout.hpp>
#include <numeric>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

// Turns a Graph into a Layout: finds the dependencies, picks the order that keeps the fewest bytes alive, and places
// the temporaries in the arena. Everything here is local to the thread that builds the plan.
namespace hotforge::plan::detail {

inline absl::Status CycleError(const Graph& graph, List cycle) {
  constexpr std::size_t kMostNamed = 8;
  cycle.push_back(cycle.front());
  std::string message = "there is a cycle: ";
  for (std::size_t i = 0; i < std::min(cycle.size(), kMostNamed); ++i) {
    message.append(i == 0 ? "" : i == 1 ? " must follow " : ", which must follow ").append(graph.NameOfStep(cycle[i]));
  }
  return absl::InvalidArgumentError(message.append(cycle.size() > kMostNamed ? ", and so on" : "")
                                        .append("; look at Order, and at reads of an aliased parameter"));
}

/// Builds the schedulers' input, or fails if the dependencies have a cycle or `FindDependencies` finds a mistake. A
/// whole sequence is scheduled as one step. `outermost` lists the nodes that are in no sequence, and the steps of the
/// result are numbered by their index in it.
inline absl::StatusOr<Precedence> PrecedenceOf(const Graph& graph, const List& outermost, std::ptrdiff_t max_tracked) {
  const absl::StatusOr<Lists> earlier = FindDependencies(graph, max_tracked);
  if (!earlier.ok()) return earlier.status();
  const auto& nodes = graph.nodes();
  List step_of(nodes.size());
  for (std::size_t i = 1; i < nodes.size(); ++i) step_of[i] = step_of[i - 1] + (nodes[i].depth == 0 ? 1 : 0);
  Precedence steps{Lists(outermost.size()), Lists(outermost.size()), {}};
  for (const auto& storage : graph.storages()) steps.bytes.push_back(static_cast<std::int64_t>(storage.buffer.bytes));
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    for (const std::size_t before : (*earlier)[i]) {
      if (step_of[before] != step_of[i]) {
        steps.earlier[step_of[i]].push_back(step_of[before]);
      } else if (before + nodes[before].length > i) {
        return CycleError(graph, before == i ? List{i} : List{i, before});
      }
    }
    for (const Use& use : nodes[i].uses) {
      if (graph.IsTemporary(use)) steps.temporaries[step_of[i]].push_back(use.buffer);
    }
  }
  std::ranges::for_each(steps.earlier, KeepDistinct);
  std::ranges::for_each(steps.temporaries, KeepDistinct);
  List cycle = PostOrder(steps.earlier, NumbersBelow(outermost.size())).cycle;
  for (std::size_t& step : cycle) step = outermost[step];
  if (!cycle.empty()) return CycleError(graph, cycle);
  return steps;
}

/// Works out when each buffer is alive, and how many bytes of temporaries are alive at each step, if the nodes run in
/// the given order.
struct Lifetimes {
  Lifetimes(const Graph& graph, List run_order)
      : order(std::move(run_order)), spans(graph.storages().size()), live_bytes(order.size() + 1) {
    for (std::size_t i = 0; i < order.size(); ++i) {
      for (const Use& use : graph.nodes()[order[i]].uses) {
        auto& [first, end] = spans[use.buffer];
        if (std::exchange(end, i + 1) == 0) first = i;
      }
    }
    for (std::size_t i = 0; i < spans.size(); ++i) {
      const Layout::Buffer& buffer = graph.storages()[i].buffer;
      if (buffer.role != Role::kTemporary) continue;
      live_bytes[spans[i].first] += buffer.bytes;
      live_bytes[spans[i].second] -= buffer.bytes;
    }
    std::partial_sum(live_bytes.begin(), live_bytes.end(), live_bytes.begin());
    peak_bytes = std::ranges::max(live_bytes);
  }

  List order;
  std::vector<std::pair<std::size_t, std::size_t>> spans;  // For each buffer, its first step and one past its last.
  List live_bytes;
  std::size_t peak_bytes = 0;
};

/// Gives each temporary that is used an offset in the arena, and sets the arena's size and alignment.
inline void PlaceTemporaries(Layout& layout) {
  std::vector<Block> blocks;
  std::vector<Layout::Buffer*> placed;
  for (Layout::Buffer& buffer : layout.buffers) {
    if (buffer.role != Role::kTemporary || buffer.end_step == 0 || buffer.bytes == 0) continue;
    blocks.push_back({buffer.bytes, buffer.alignment, buffer.first_step, buffer.end_step});
    placed.push_back(&buffer);
    layout.unshared_bytes += buffer.bytes;
    layout.arena_alignment = std::max(layout.arena_alignment, buffer.alignment);
  }
  const Packing packing = Pack(blocks, layout.peak_bytes);
  for (std::size_t i = 0; i < placed.size(); ++i) placed[i]->offset = packing.offsets[i];
  layout.arena_bytes = packing.bytes;
}

inline void FillLayout(const Graph& graph, const Lifetimes& lifetimes, Layout& layout) {
  layout.steps.reserve(lifetimes.order.size());
  for (const std::size_t i : lifetimes.order) {
    const Graph::Node& node = graph.nodes()[i];
    Layout::Step step{
        node.label, node.kind, node.depth, node.length, {}, {}, lifetimes.live_bytes[layout.steps.size()]};
    for (const Use& use : node.uses) {
      if (use.reads) step.reads.push_back(use.buffer);
      if (use.writes) step.writes.push_back(use.buffer);
    }
    KeepDistinct(step.reads);
    KeepDistinct(step.writes);
    layout.steps.push_back(std::move(step));
  }
  layout.buffers.reserve(lifetimes.spans.size());
  for (std::size_t i = 0; i < lifetimes.spans.size(); ++i) {
    Layout::Buffer& buffer = layout.buffers.emplace_back(graph.storages()[i].buffer);
    std::tie(buffer.first_step, buffer.end_step) = lifetimes.spans[i];
  }
  layout.peak_bytes = lifetimes.peak_bytes;
  PlaceTemporaries(layout);
}

/// Checks the graph and fills in `layout`. Returns the graph's node indices in the order that they will run.
inline absl::StatusOr<List> Arrange(const Graph& graph, Layout& layout) {
  if (!graph.status().ok()) return graph.status();
  for (std::size_t i = 0; i < graph.storages().size(); ++i) {
    const std::string& problem = graph.storages()[i].problem;
    if (!problem.empty()) return absl::InvalidArgumentError(graph.NameOfBuffer(i) + ' ' + problem);
  }
  List outermost;
  for (std::size_t i = 0; i < graph.nodes().size(); i += graph.nodes()[i].length) outermost.push_back(i);
  constexpr std::ptrdiff_t kMostTracked = 64;
  absl::StatusOr<Precedence> steps = PrecedenceOf(graph, outermost, kMostTracked);
  // The limit adds needless dependencies, which can form a false cycle, so try again without it.
  if (!steps.ok()) steps = PrecedenceOf(graph, outermost, PTRDIFF_MAX);
  if (!steps.ok()) return steps.status();
  if (absl::Status status = CheckResults(graph); !status.ok()) return status;

  const std::vector<Schedule> schedules = CandidateSchedules(*steps);
  std::vector<Lifetimes> outcomes;
  outcomes.reserve(schedules.size());
  for (const Schedule& schedule : schedules) {
    List order;
    order.reserve(graph.nodes().size());
    for (const std::size_t step : schedule.order) {
      for (std::size_t i = 0; i < graph.nodes()[outermost[step]].length; ++i) order.push_back(outermost[step] + i);
    }
    outcomes.emplace_back(graph, std::move(order));
  }
  const auto best = std::ranges::min_element(outcomes, {}, &Lifetimes::peak_bytes);
  layout.scheduler = schedules[static_cast<std::size_t>(best - outcomes.begin())].scheduler;
  FillLayout(graph, *best, layout);
  return std::move(best->order);
}

}  // namespace hotforge::plan::detail
