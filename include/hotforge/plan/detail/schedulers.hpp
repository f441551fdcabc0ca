#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <hotforge/plan/detail/lists.hpp>
#include <queue>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

// Heuristics that order a plan's steps so that few bytes are alive at once. None recurses, and each takes time nearly
// linear in the number of dependencies. Everything here is local to the thread that builds the plan.
namespace hotforge::plan::detail {

/// Holds what a scheduler needs to know of a plan. Steps and buffers are given by index, and no list has duplicates.
struct Precedence {
  Lists earlier;                    // For each step, the steps that must run before it.
  Lists temporaries;                // For each step, the temporaries that it uses.
  std::vector<std::int64_t> bytes;  // The size of each buffer.
};

/// Holds either an order of the steps, or a cycle that makes any order impossible.
struct PostOrderResult {
  List order;
  List cycle;  // Each step in it must follow the next, and the last must follow the first.
};

/// Walks depth-first from each root in turn, and lists every step after those that it must follow. A step's
/// dependencies are visited in the order that `earlier` lists them.
inline PostOrderResult PostOrder(const Lists& earlier, const List& roots) {
  enum class Mark : std::uint8_t { kNew, kOpen, kDone };
  std::vector<Mark> marks(earlier.size(), Mark::kNew);
  List visited(earlier.size(), 0);
  List path;
  List order;
  for (const std::size_t root : roots) {
    if (marks[root] == Mark::kNew) path.push_back(root);
    while (!path.empty()) {
      const std::size_t step = path.back();
      marks[step] = Mark::kOpen;
      if (visited[step] == earlier[step].size()) {
        marks[step] = Mark::kDone;
        order.push_back(step);
        path.pop_back();
        continue;
      }
      const std::size_t next = earlier[step][visited[step]++];
      if (marks[next] == Mark::kOpen) return {{}, List(std::ranges::find(path, next), path.end())};
      if (marks[next] == Mark::kNew) path.push_back(next);
    }
  }
  return {std::move(order), {}};
}

/// Orders the steps greedily. Of those that are ready, it takes the one with the highest gain, which is the bytes that
/// it frees less the bytes that it allocates. A tie goes to the step that was queued most recently, so that one branch
/// is finished before the next begins.
inline List ListOrder(const Precedence& steps, const Lists& earlier, const Lists& later) {
  const Lists users = Inverted(steps.temporaries, steps.bytes.size());
  List waiting_for(earlier.size());
  List users_left(users.size());
  std::vector<std::int64_t> gain(earlier.size(), 0);
  std::vector<bool> done(earlier.size(), false);
  List order;
  std::priority_queue<std::tuple<std::int64_t, std::size_t, std::size_t>> ready;
  // A step is queued again whenever its gain changes. Gains only rise, so its older entries reach the top only after it
  // is done, and are skipped.
  const auto queue_if_ready = [&](std::size_t step) {
    if (waiting_for[step] == 0 && !done[step]) ready.emplace(gain[step], order.size(), ~step);
  };
  for (std::size_t buffer = 0; buffer < users.size(); ++buffer) {
    users_left[buffer] = users[buffer].size();
    for (const std::size_t step : users[buffer]) gain[step] -= users_left[buffer] > 1 ? steps.bytes[buffer] : 0;
  }
  for (std::size_t step = 0; step < earlier.size(); ++step) {
    waiting_for[step] = earlier[step].size();
    queue_if_ready(step);
  }
  while (!ready.empty()) {
    const std::size_t step = ~std::get<2>(ready.top());
    ready.pop();
    if (done[step]) continue;
    done[step] = true;
    order.push_back(step);
    for (const std::size_t buffer : steps.temporaries[step]) {
      // Once one step has used the buffer, the others no longer allocate it. Once only one is left, that one frees it.
      // Each of these raises the remaining users' gain by the buffer's size.
      const std::size_t left = --users_left[buffer];
      const int changes = (left + 1 == users[buffer].size() ? 1 : 0) + (left == 1 ? 1 : 0);
      if (changes == 0) continue;
      for (const std::size_t user : users[buffer]) {
        gain[user] += changes * steps.bytes[buffer];
        queue_if_ready(user);
      }
    }
    for (const std::size_t next : later[step]) {
      --waiting_for[next];
      queue_if_ready(next);
    }
  }
  return order;
}

/// Returns a post-order that first enters the branch whose peak memory most exceeds the size of its output, which works
/// best for a tree. `any_order` is any valid order, and `sinks` are the steps that no other must follow.
inline List DepthFirstOrder(const Precedence& steps, const List& any_order, List sinks) {
  // These estimates are doubles because a step that many paths reach is counted once for each, which could overflow an
  // integer.
  std::vector<double> peak_bytes(any_order.size(), 0);
  std::vector<double> output_bytes(any_order.size(), 0);
  std::vector<bool> made(steps.bytes.size(), false);
  const auto sort_branches = [&](List& branches) {
    SortBy(branches, [&](std::size_t step) { return output_bytes[step] - peak_bytes[step]; });
  };
  Lists earlier = steps.earlier;
  for (const std::size_t step : any_order) {
    sort_branches(earlier[step]);
    double held = 0;
    for (const std::size_t branch : earlier[step]) {
      peak_bytes[step] = std::max(peak_bytes[step], held + peak_bytes[branch]);
      held += output_bytes[branch];
    }
    for (const std::size_t buffer : steps.temporaries[step]) {
      if (!made[buffer]) output_bytes[step] += static_cast<double>(steps.bytes[buffer]);
      made[buffer] = true;
    }
    peak_bytes[step] = std::max(peak_bytes[step], held + output_bytes[step]);
  }
  sort_branches(sinks);
  return PostOrder(earlier, sinks).order;
}

/// Pairs an order of the steps with the name of the heuristic that made it.
struct Schedule {
  std::string_view scheduler;
  List order;
};

/// Returns the order that each heuristic gives. The one closest to the declared order is first, so that it wins a tie.
inline std::vector<Schedule> CandidateSchedules(const Precedence& steps) {
  const List declared = PostOrder(steps.earlier, NumbersBelow(steps.earlier.size())).order;
  const Lists later = Inverted(steps.earlier, steps.earlier.size());
  List sinks = declared;
  std::erase_if(sinks, [&](std::size_t step) { return !later[step].empty(); });
  // Reversing time does not change which buffers are alive together, so the greedy scheduler can also run from the end.
  // It makes different mistakes that way.
  List backward = ListOrder(steps, later, steps.earlier);
  std::ranges::reverse(backward);
  return {{"declared", declared},
          {"list", ListOrder(steps, steps.earlier, later)},
          {"depth-first", DepthFirstOrder(steps, declared, sinks)},
          {"post", PostOrder(steps.earlier, sinks).order},
          {"backward list", std::move(backward)}};
}

}  // namespace hotforge::plan::detail
