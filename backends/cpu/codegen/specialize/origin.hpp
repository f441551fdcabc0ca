#pragma once

#include <llvm/ADT/SmallVector.h>

#include <cstdint>
#include <hotforge/detail/graph/outline.hpp>
#include <optional>
#include <utility>

namespace hotforge::cpu::detail::specializer {

/// Says what an exploration has computed a value from. Origins form a graph, whose leaves are reads of `Stable`
/// objects. LiveObjects owns them, and only the compiling thread uses them.
struct Origin {
  using Use = hotforge::detail::Cause::Use;

  /// Some bytes of a node, and the instruction that loaded them.
  struct Read {
    std::uint32_t node;
    std::int64_t offset;
    std::uint32_t size;
    std::uint64_t site;
    bool is_address;  // The instruction took them for one, even if they are zero.
  };

  llvm::SmallVector<Origin*, 2> inputs{};
  std::optional<Read> read{};
  Origin* address = nullptr;  // The read was made there.
  std::optional<std::pair<std::uint32_t, std::uint32_t>>
      distance{};              // The value depends on how far apart these nodes are.
  bool may_change = false;     // It depends on memory that is not read-only.
  bool is_structural = false;  // It follows from a comparison of addresses, or with a position in the program.
  Use use = Use::kNone;        // This is the weightiest use that the Outliner has found.
};

}  // namespace hotforge::cpu::detail::specializer
