#pragma once

#include <llvm/ADT/SetVector.h>

#include "body.hpp"
#include "exchange/region_profile.hpp"

namespace hotforge::cpu::detail::regions {

/// The part of a body that one site has been seen to run, from its marker to the next ones. Only the compiling thread
/// uses this class.
class SitePaths {
 public:
  /// The arguments must outlive this object.
  SitePaths(const Body& body, const SiteProfile& site, llvm::BasicBlock& first);

  /// Returns how often the site came to a block from the one before. It is 1 for a block that is not counted.
  [[nodiscard]] std::uint32_t CountOf(const llvm::BasicBlock& block) const;
  [[nodiscard]] bool IsJoin(const llvm::BasicBlock& block) const { return ways_in_.lookup(&block) > 1; }
  /// Says whether an input of a block may differ between the ways into it. One from before the marker may, if some
  /// paths define it anew.
  [[nodiscard]] bool MayDiffer(const llvm::Value& input, const llvm::BasicBlock& block) const;
  /// Until the site has had an effect, it can simply start again in the interpreter.
  [[nodiscard]] bool HasEffectBefore(const llvm::BasicBlock& block) const {
    return after_effect_.contains(const_cast<llvm::BasicBlock*>(&block));
  }
  [[nodiscard]] bool HasEffectAfter(const llvm::BasicBlock& block) const;

 private:
  [[nodiscard]] llvm::SmallSetVector<llvm::BasicBlock*, 4> Next(llvm::BasicBlock& block) const;

  const Body& body_;
  const SiteProfile& site_;
  const llvm::BasicBlock& first_;
  llvm::DenseMap<const llvm::BasicBlock*, unsigned> ways_in_;
  llvm::SetVector<llvm::BasicBlock*> after_effect_;
};

}  // namespace hotforge::cpu::detail::regions
