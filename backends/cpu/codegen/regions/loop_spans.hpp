#pragma once

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Instructions.h>

#include <optional>
#include <vector>

namespace hotforge::cpu::detail::regions {

/// Some loads and stores at fixed offsets from one pointer; see steady_loops.hpp. It is a plain value.
struct Span {
  /// A load that can be made ahead of the loop, and the number that it must give for the loop to go on, if any.
  struct Early {
    llvm::LoadInst* load;
    std::int64_t offset;
    llvm::ConstantInt* expected;
  };

  llvm::Value* base = nullptr;
  std::int64_t begin = INT64_MAX;
  std::int64_t end = INT64_MIN;
  bool is_written = false;
  std::vector<llvm::Instruction*> accesses{};
  std::vector<Early> early{};
};

/// What one loop does with memory. It is a plain value.
struct LoopSpans {
  std::vector<Span> fixed;   // Their pointers do not change in the loop.
  std::vector<Span> moving;  // These have all other stores. Each is within one block.
};

/// Returns nothing unless a steady copy would pay. The loop must have one latch. Only the compiling thread uses it.
std::optional<LoopSpans> FindSpans(const llvm::Loop& loop, const llvm::DominatorTree& dominators);

}  // namespace hotforge::cpu::detail::regions
