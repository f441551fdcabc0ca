#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace hotforge::plan {

/// Describes the order in which a plan's steps run, and where its buffers are. It is a plain value, and members may be
/// added.
struct Layout {
  enum class Kind : std::uint8_t { kKernel, kCopy, kFill, kCallback, kTuple, kSequence };
  enum class Role : std::uint8_t { kParameter, kResult, kTemporary };

  /// Describes one step. `reads` and `writes` are indices into `buffers`.
  struct Step {
    std::string label;
    Kind kind = Kind::kKernel;
    std::size_t depth = 0;   ///< How many sequences enclose it.
    std::size_t length = 1;  ///< Counts itself, and for a sequence the steps in it, which come next in `steps`.
    std::vector<std::size_t> reads{};
    std::vector<std::size_t> writes{};
    std::size_t live_bytes = 0;  ///< The size of the temporaries that are alive during it.
  };

  /// Describes one parameter, result or temporary.
  struct Buffer {
    std::string name;
    Role role = Role::kTemporary;
    std::size_t bytes = 0;
    std::size_t alignment = 1;
    /// It is in use from `first_step` up to, and not including, `end_step`. Both are 0 if no step uses it.
    std::size_t first_step = 0;
    std::size_t end_step = 0;
    std::size_t offset = 0;  ///< Where a temporary starts in the arena.
  };

  std::string name;             ///< The specialization, as printed.
  std::vector<Step> steps;      ///< In the order that they run. A profile uses the same indices.
  std::vector<Buffer> buffers;  ///< In the order that they were declared.
  std::string_view scheduler;   ///< The name of the heuristic whose order had the lowest peak.

  // These count only the temporaries that some step uses.
  std::size_t unshared_bytes = 0;  ///< The sum of their sizes.
  std::size_t peak_bytes = 0;      ///< The most that is alive at once.
  std::size_t arena_bytes = 0;     ///< What a run needs, which gaps can make more than the peak.
  std::size_t arena_alignment = 1;
};

}  // namespace hotforge::plan
