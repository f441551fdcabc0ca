#include "loop_spans.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>

#include <hotforge/detail/base/stable_sort.hpp>

#include "import/barriers.hpp"

namespace hotforge::cpu::detail::regions {
namespace {

constexpr std::size_t kMostInstructions = 1500;
constexpr std::size_t kMostFixedSpans = 4;
constexpr std::size_t kFewestLoadsOfASpan = 2;
constexpr std::int64_t kPage = 4096;

struct Access {
  llvm::Instruction* instruction;
  llvm::Value* base;
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

/// Returns nothing for any instruction but a plain load or store.
std::optional<Access> AccessOf(llvm::Instruction& instruction) {
  llvm::Value* const address = llvm::getLoadStorePointerOperand(&instruction);
  if (address == nullptr || instruction.isVolatile() || instruction.isAtomic()) return std::nullopt;
  const llvm::DataLayout& layout = instruction.getDataLayout();
  Access access{&instruction, nullptr};
  access.base = llvm::GetPointerBaseWithConstantOffset(address, access.begin, layout);
  if (!llvm::isInt<32>(access.begin)) access = {&instruction, address};
  access.end = access.begin + static_cast<std::int64_t>(layout.getTypeStoreSize(llvm::getLoadStoreType(&instruction)));
  return access;
}

void AddTo(Span& span, const Access& access) {
  span.base = access.base;
  span.begin = std::min(span.begin, access.begin);
  span.end = std::max(span.end, access.end);
  span.is_written |= llvm::isa<llvm::StoreInst>(access.instruction);
  span.accesses.push_back(access.instruction);
}

llvm::ConstantInt* ExpectedOf(llvm::Value& value, const llvm::Loop& loop) {
  for (llvm::User* user : value.users()) {
    if (llvm::isa<llvm::FreezeInst>(user)) return ExpectedOf(*user, loop);
    auto* const test = llvm::dyn_cast<llvm::ICmpInst>(user);
    auto* const branch =
        test != nullptr && test->hasOneUse() ? llvm::dyn_cast<llvm::BranchInst>(test->user_back()) : nullptr;
    if (branch != nullptr && test->isEquality() &&
        !loop.contains(branch->getSuccessor(test->getPredicate() == llvm::ICmpInst::ICMP_EQ ? 1 : 0))) {
      return llvm::dyn_cast<llvm::ConstantInt>(test->getOperand(1));
    }
  }
  return nullptr;
}

/// A load can be made early if every round makes it. So can one that lies between two such accesses which are less than
/// a page apart, since it cannot fault.
void FindEarlyLoads(Span& span, const llvm::Loop& loop, const llvm::DominatorTree& dominators) {
  std::vector<Access> accesses;
  Span certain;
  const auto is_certain = [&](const Access& access) {
    return dominators.dominates(access.instruction->getParent(), loop.getLoopLatch());
  };
  for (llvm::Instruction* instruction : span.accesses) {
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): it is one of a span.
    if (is_certain(accesses.emplace_back(*AccessOf(*instruction)))) AddTo(certain, accesses.back());
  }
  for (const Access& access : accesses) {
    auto* const load = llvm::dyn_cast<llvm::LoadInst>(access.instruction);
    const bool is_between =
        certain.begin <= access.begin && access.end <= certain.end && certain.end - certain.begin < kPage;
    if (load == nullptr || (!is_certain(access) && !is_between)) continue;
    // What a store of this round has set says nothing of the start of the next.
    const bool follows_store = llvm::any_of(accesses, [&](const Access& other) {
      return llvm::isa<llvm::StoreInst>(other.instruction) && other.begin < access.end && access.begin < other.end &&
             (dominators.dominates(other.instruction, load) || !dominators.dominates(load, other.instruction));
    });
    span.early.push_back({load, access.begin, follows_store ? nullptr : ExpectedOf(*load, loop)});
  }
}

}  // namespace

std::optional<LoopSpans> FindSpans(const llvm::Loop& loop, const llvm::DominatorTree& dominators) {
  llvm::MapVector<llvm::Value*, Span> by_base;
  std::vector<Access> stores;
  std::size_t size = 0;
  for (llvm::BasicBlock* block : loop.blocks()) {
    for (llvm::Instruction& instruction : *block) {
      const std::optional<Access> access = AccessOf(instruction);
      const bool only_reads = !instruction.mayWriteToMemory() ||
                              (llvm::isa<llvm::LoadInst>(instruction) && !instruction.isAtomic()) ||
                              llvm::isAssumeLikeIntrinsic(&instruction);
      if (++size > kMostInstructions || llvm::isa<llvm::InvokeInst>(instruction)) return std::nullopt;
      if (!access && !only_reads && !(IsBarrier(instruction) && block == loop.getHeader())) return std::nullopt;
      if (access && loop.isLoopInvariant(access->base)) AddTo(by_base[access->base], *access);
      if (access && llvm::isa<llvm::StoreInst>(instruction)) stores.push_back(*access);
    }
  }
  LoopSpans spans;
  for (auto& [base, span] : by_base) {
    FindEarlyLoads(span, loop, dominators);
    if (span.early.size() >= kFewestLoadsOfASpan) spans.fixed.push_back(std::move(span));
  }
  hotforge::detail::StableSortBy(spans.fixed, [](const Span& span) { return span.early.size(); }, std::greater());
  spans.fixed.resize(std::min(spans.fixed.size(), kMostFixedSpans));

  llvm::MapVector<std::pair<llvm::Value*, llvm::BasicBlock*>, Span> moving;
  for (const Access& store : stores) {
    if (llvm::none_of(spans.fixed, [&](const Span& span) { return span.base == store.base; }))
      AddTo(moving[{store.base, store.instruction->getParent()}], store);
  }
  llvm::append_range(spans.moving, llvm::make_second_range(moving));
  // A check for each moving span costs as much as about two loads.
  std::erase_if(spans.fixed, [&](const Span& span) { return !span.is_written && span.early.size() <= moving.size(); });
  std::size_t loads = 0;
  for (const Span& span : spans.fixed) loads += span.early.size();
  return loads > moving.size() * spans.fixed.size() ? std::optional(std::move(spans)) : std::nullopt;
}

}  // namespace hotforge::cpu::detail::regions
