#pragma once

#include <llvm/ADT/SmallVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>

#include <cstdint>
#include <optional>

namespace hotforge::cpu::detail::loops {

/// Some of a loop nest's loads and stores, with the bytes that they can touch in one run of the nest.
struct AccessRange {
  const llvm::SCEV* origin;  // It is an address that the nest does not change.
  // These are offsets from there, and `end` is past the last byte.
  std::int64_t begin;
  std::int64_t end;
  bool is_written;
  llvm::SmallVector<llvm::Instruction*> accesses;
};

/// Returns one range for each origin. It returns nothing if the nest may touch memory in any other way: through a call,
/// atomically, or at an offset that has no small constant bound. A call that can only set `errno` is passed over.
std::optional<llvm::SmallVector<AccessRange>> AccessRangesOf(const llvm::Loop& nest, llvm::ScalarEvolution& evolution);

}  // namespace hotforge::cpu::detail::loops
