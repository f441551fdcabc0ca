#include "planner.hpp"

#include <llvm/Transforms/Utils/Cloning.h>

#include "analysis.hpp"

namespace hotforge::cpu::detail::specializer {

Original* Planner::OriginalOf(llvm::Function& function) {
  const auto [listed, added] = originals_.try_emplace(&function);
  if (!added) return listed->second.get();
  llvm::ValueToValueMapTy unused;
  llvm::Function* copy = function.isDeclaration()          ? host_.CopyOf(function)
                         : Original::CanBeMadeOf(function) ? llvm::CloneFunction(&function, unused)
                                                           : nullptr;
  if (copy == nullptr) return nullptr;
  copy->setLinkage(llvm::GlobalValue::InternalLinkage);
  if (Original::CanBeMadeOf(*copy)) listed->second = std::make_unique<Original>(*copy);
  return listed->second.get();
}

Version* Planner::VersionOf(Original& original, const Arguments& arguments) {
  // Addresses of constant data and primary arguments tell versions apart. Any other argument, such as a depth or a row
  // number, is the meet over all calls so far that agree in those essential arguments.
  Arguments essential = arguments;
  for (std::uint32_t i = 0; i < essential.size(); ++i) {
    if (!essential[i].is_constant_data() && !original.primary.test(i)) essential[i] = {};
  }
  Arguments& agreed = never_varied_.try_emplace({&original, essential}, arguments).first->second;
  for (const auto& [so_far, now] : llvm::zip(agreed, arguments)) so_far = Meet(so_far, now);

  if (const auto found = versions_.find({&original, agreed}); found != versions_.end()) return &found->second;
  if (depth_ >= budget_.depth || budget_.steps == 0) return nullptr;
  Version& version = versions_.try_emplace({&original, agreed}, Version{&original, agreed}).first->second;
  const llvm::BitVector primary_before = original.primary;
  ++depth_;
  Analyze(version, *this);
  --depth_;
  has_met_budget_ |= version.met_budget;
  // The analysis may have found that an argument lost in the meet is primary: an index into constant data.
  for (std::uint32_t i = 0; i < arguments.size(); ++i) {
    if (original.primary.test(i) && !primary_before.test(i) && version.arguments[i] != arguments[i]) {
      return VersionOf(original, arguments);
    }
  }
  return &version;
}

}  // namespace hotforge::cpu::detail::specializer
