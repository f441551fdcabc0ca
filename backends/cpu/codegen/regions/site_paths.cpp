#include "site_paths.hpp"

namespace hotforge::cpu::detail::regions {

SitePaths::SitePaths(const Body& body, const SiteProfile& site, llvm::BasicBlock& first)
    : body_(body), site_(site), first_(first) {
  std::vector<llvm::BasicBlock*> blocks{&first};
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    const bool has_effect = HasEffectAfter(*blocks[i]);
    for (llvm::BasicBlock* next : Next(*blocks[i])) {
      if (++ways_in_[next] == 1) blocks.push_back(next);
      if (has_effect) after_effect_.insert(next);
    }
  }
  for (std::size_t i = 0; i < after_effect_.size(); ++i) after_effect_.set_union(Next(*after_effect_[i]));
}

llvm::SmallSetVector<llvm::BasicBlock*, 4> SitePaths::Next(llvm::BasicBlock& block) const {
  llvm::SmallSetVector<llvm::BasicBlock*, 4> blocks;
  // A region never stops at a marker.
  for (llvm::BasicBlock* next : llvm::drop_begin(llvm::successors(&block), Body::MarkerOf(block) ? 1 : 0)) {
    if (CountOf(*next) != 0 && !Body::MarkerOf(*next)) blocks.insert(next);
  }
  return blocks;
}

std::uint32_t SitePaths::CountOf(const llvm::BasicBlock& block) const {
  if (!Body::IsCounted(block)) return 1;
  const auto listed = site_.counts.find(body_.NumberOf(block));
  return listed != site_.counts.end() ? listed->second : 0;
}

bool SitePaths::MayDiffer(const llvm::Value& input, const llvm::BasicBlock& block) const {
  const llvm::BasicBlock* const home = llvm::cast<llvm::Instruction>(input).getParent();
  return home == &block || (ways_in_.contains(home) && llvm::is_contained(body_.InputsOf(first_), &input));
}

bool SitePaths::HasEffectAfter(const llvm::BasicBlock& block) const {
  return HasEffectBefore(block) || llvm::any_of(block, [](const llvm::Instruction& instruction) {
           return instruction.mayHaveSideEffects() && !Body::IsOwnOperation(instruction);
         });
}

}  // namespace hotforge::cpu::detail::regions
