#include "vector_width.hpp"

#include <llvm/IR/IntrinsicInst.h>

#include "lanes.hpp"

namespace hotforge::cpu::detail::loops {
namespace {

constexpr std::ptrdiff_t kFewestProducts = 64;  // They fill four of the widest registers.

bool IsFusibleProduct(const llvm::Instruction* instruction) {
  const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(instruction);
  if (call != nullptr) return call->getIntrinsicID() == llvm::Intrinsic::fmuladd;
  return instruction->getOpcode() == llvm::Instruction::FMul && instruction->hasAllowContract();
}

/// Each lane of a vector counts.
std::ptrdiff_t CountProducts(const llvm::Loop& loop) {
  std::ptrdiff_t products = 0;
  for (const llvm::Instruction* instruction : InstructionsOf(loop)) {
    const auto* const vector = llvm::dyn_cast<llvm::FixedVectorType>(instruction->getType());
    if (IsFusibleProduct(instruction)) products += vector != nullptr ? vector->getNumElements() : 1;
  }
  return products;
}

/// Counts the products in one pass through a loop's body. A short inner loop counts as unrolled, since it may yet be.
std::ptrdiff_t ProductsIn(const llvm::Loop& loop, llvm::ScalarEvolution& evolution) {
  std::ptrdiff_t products = CountProducts(loop);
  for (const llvm::Loop* inner : loop) {
    const std::ptrdiff_t trips = evolution.getSmallConstantTripCount(inner);
    products -= CountProducts(*inner);
    if (trips <= kFewestProducts) products += trips * std::min(ProductsIn(*inner, evolution), kFewestProducts);
  }
  return products;
}

}  // namespace

void WidenIfDense(llvm::Function& function, const llvm::LoopInfo& loops, llvm::ScalarEvolution& evolution) {
  const bool is_dense = llvm::any_of(loops.getLoopsInPreorder(), [&evolution](const llvm::Loop* loop) {
    return ProductsIn(*loop, evolution) >= kFewestProducts;
  });
  // The source's own -mprefer-vector-width comes first.
  if (is_dense && !function.hasFnAttribute("prefer-vector-width")) function.addFnAttr("prefer-vector-width", "512");
}

}  // namespace hotforge::cpu::detail::loops
