#pragma once

#include <atomic>
#include <bit>
#include <cstdint>
#include <hotforge/detail/build/outcome.hpp>
#include <hotforge/detail/dispatch/core.hpp>
#include <hotforge/detail/dispatch/program_state.hpp>
#include <hotforge/detail/graph/graph_snapshot.hpp>
#include <hotforge/detail/host/caller_state.hpp>
#include <hotforge/signature.hpp>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace hotforge::detail {

/// A user promises that listed members do not change during a call, and a backend cannot see every write. So this
/// compares them again after a signature's first calls: one in the fallback, and two in new code. It is a local
/// variable of one call, which must hold `reader`.
template <class... Params>
class PromiseCheck {
 public:
  static bool IsDue(ProgramState& program, const Outcome& outcome) {
    constexpr std::uint8_t kCallsOfCode = 2;
    if (outcome.code != nullptr) {
      std::atomic<std::uint8_t>& compared = outcome.code->compared_calls;
      return compared.load(std::memory_order_relaxed) < kCallsOfCode && compared.fetch_add(1) < kCallsOfCode &&
             !KeyAccess::IsDistrusted(outcome.code->spec);
    }
    if (!outcome.timed || program.profile.cold_times.Find(outcome.timed_hash)) return false;
    // Signatures that are used once would pay more for this than for their calls.
    constexpr std::uint64_t kAlways = 64;
    const std::uint64_t count = program.profile.new_signatures.fetch_add(1, std::memory_order_relaxed);
    return count < kAlways || std::has_single_bit(count);
  }

  PromiseCheck(ProgramState& program, Reader& reader, const Outcome& outcome, Borrowed<Params>... arguments)
      : program_(program), reader_(reader), hash_(outcome.code != nullptr ? outcome.code->hash : outcome.timed_hash) {
    const KeptErrno kept;
    reader.snapshots = std::make_shared<std::vector<GraphSnapshot>>();
    (Add<Params>(arguments), ...);
  }

  /// Is called once the call has returned.
  void Finish() const {
    const KeptErrno kept;
    const auto snapshots = std::exchange(reader_.snapshots, nullptr);
    for (const GraphSnapshot& snapshot : *snapshots) {
      if (const std::optional<std::string> member = snapshot.FindChange()) {
        return program_.core->NoteConstantWritten(program_, hash_, *member);
      }
    }
  }

 private:
  template <class P>
  void Add([[maybe_unused]] Borrowed<P> argument) const {
    if constexpr (kIsGraph<P>) {
      const WalkedGraph graph(argument, program_.max_constant_bytes);
      if (graph.fault() != WalkFault::kNone) return;
      // A span's first node was a local variable of the walk.
      const std::size_t first_node = kIsSpan<std::remove_cvref_t<Passed<P>>> ? 1 : 0;
      reader_.snapshots->emplace_back(graph.words(), graph.nodes(), first_node, graph.Notes());
    }
  }

  ProgramState& program_;
  Reader& reader_;
  std::uint64_t hash_;
};

}  // namespace hotforge::detail
