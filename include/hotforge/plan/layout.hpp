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
  /// Says which function of Builder declared a step.
  enum class Kind : std::uint8_t {
    kKernel,    ///< It calls a program's compiled code.
    kCopy,      ///< It copies a buffer within the device, or to or from the host.
    kFill,      ///< It sets each byte of a buffer to one value.
    kCallback,  ///< It calls a function on the host.
    kTuple,     ///< It writes a table of buffers' addresses.
    kSequence,  ///< It holds other steps, which stay together and in order.
  };
  /// Says who owns a buffer's memory, and whether steps may write it.
  enum class Role : std::uint8_t {
    kParameter,  ///< It is the caller's memory, and steps only read it.
    kResult,     ///< It is the caller's memory, and steps write it.
    kTemporary,  ///< It is in the Runner's arena, where others may reuse its bytes.
  };

  /// Describes one step.
  struct Step {
    std::string label;                  ///< This is the text that the Builder was given.
    Kind kind = Kind::kKernel;          ///< Says what the step does.
    std::size_t depth = 0;              ///< Counts the sequences that enclose it.
    std::size_t length = 1;             ///< Counts itself, and for a sequence the steps that follow as its parts.
    std::vector<std::size_t> reads{};   ///< Holds the index in `buffers` of each buffer that it reads.
    std::vector<std::size_t> writes{};  ///< Holds the index in `buffers` of each buffer that it writes.
    std::size_t live_bytes = 0;         ///< This is the size of the temporaries that are alive while it runs.
  };

  /// Describes one parameter, result or temporary.
  struct Buffer {
    std::string name;              ///< This is the text that the Builder was given.
    Role role = Role::kTemporary;  ///< Says whether it is the caller's memory or the arena's.
    std::size_t bytes = 0;         ///< This is its declared size.
    std::size_t alignment = 1;     ///< This is the power of two that its address is a multiple of.
    std::size_t first_step = 0;    ///< This is the index of the first step that uses it, or 0 if none does.
    std::size_t end_step = 0;      ///< This is one more than the index of the last such step, or 0 if there is none.
    std::size_t offset = 0;        ///< This is where a temporary starts in the arena.
  };

  std::string name;             ///< This is the plan's key, as `Specialization::ToString` prints it.
  std::vector<Step> steps;      ///< Lists the steps in the order that they run. A Profile uses the same indices.
  std::vector<Buffer> buffers;  ///< Lists the buffers in the order that they were declared.
  std::string_view scheduler;   ///< Names the heuristic that chose the order, which had the lowest peak.

  std::size_t unshared_bytes = 0;  ///< This is the total size of the temporaries that some step uses.
  std::size_t peak_bytes = 0;      ///< This is the most bytes of temporaries that are alive at once.
  /// This is the size of the arena that a run needs. Gaps can make it exceed the peak.
  std::size_t arena_bytes = 0;
  std::size_t arena_alignment = 1;  ///< This is the alignment that the arena's start needs.
};

}  // namespace hotforge::plan
