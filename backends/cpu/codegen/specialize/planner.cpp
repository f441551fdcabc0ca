#include "planner.hpp"

#include <llvm/Transforms/Utils/Cloning.h>

#include "analysis.hpp"
#include "context.hpp"
#include "live_objects.hpp"

namespace hotforge::cpu::detail::specializer {
namespace {

/// Returns the inputs with each value replaced. `change` gets the position of an argument, or else the cell's place.
Inputs Changed(Inputs inputs, llvm::function_ref<Known(const Known&, std::uint32_t, const CellId*)> change) {
  for (std::uint32_t i = 0; i < inputs.arguments.size(); ++i)
    inputs.arguments[i] = change(inputs.arguments[i], i, nullptr);
  inputs.locals.Transform([&](const Cell& cell) { return change(cell.value, 0, &cell.id); });
  return inputs;
}

}  // namespace

const Version* Planner::PlanUntilSettled(llvm::Function& adapter, const std::vector<Known>& arguments, Budget budget,
                                         llvm::function_ref<bool(const Version&)> must_repeat) {
  // Plans may be made many times, so their steps dwindle.
  for (;; budget.steps -= (budget.steps - budget_.steps) / 4) {
    Start(budget);
    Lineage* const lineage = LineageOf(adapter);
    Version* const root = lineage != nullptr ? VersionOf(*lineage, {arguments}) : nullptr;
    if (root != nullptr) root->restarts = false;  // It has no caller that could.
    if (root == nullptr || !must_repeat(*root)) return root;
  }
}

void Planner::Start(const Budget& budget) {
  budget_ = budget;
  planned_ = 0;
  has_met_budget_ = false;
  versions_.clear();
  never_varied_.clear();
  keyed_variants_.clear();
}

std::optional<std::size_t> Planner::SizeOf(const llvm::Function& function) const {
  if (const auto listed = lineages_.find(&function); listed != lineages_.end() && listed->second)
    return listed->second->latest().size();
  if (!function.isDeclaration()) return function.getInstructionCount();
  return host_.SizeOf(function);
}

Lineage* Planner::LineageOf(llvm::Function& function) {
  const auto [listed, added] = lineages_.try_emplace(&function);
  if (added) {
    llvm::ValueToValueMapTy unused;
    llvm::Function* copy = function.isDeclaration()          ? host_.CopyOf(function)
                           : Original::CanBeMadeOf(function) ? llvm::CloneFunction(&function, unused)
                                                             : nullptr;
    if (copy != nullptr) copy->setLinkage(llvm::GlobalValue::InternalLinkage);
    if (copy != nullptr && Original::CanBeMadeOf(*copy)) {
      if (evaluator_.live() != nullptr) NameLoads(*copy, function.getName());
      listed->second = std::make_unique<Lineage>(*copy, is_first_run_ || function.isDeclaration());
    }
  }
  return listed->second && !listed->second->is_refused ? listed->second.get() : nullptr;
}

/// The *essential* inputs tell versions apart: addresses, functions, what is in the context, and up to a bound keyed
/// numbers. Of the cells, only those count that the function has been seen to use.
Planner::Key Planner::EssentialsOf(const Lineage& lineage, const Inputs& inputs) {
  const Original& original = lineage.latest();
  const std::vector<CellId> in_context = CellsInContextOf(original);
  const auto select = [&](bool with_keyed) {
    return Changed(inputs, [&](const Known& value, std::uint32_t position, const CellId* cell) {
      if (value.locals != 0) return value.is_exact() ? value : Known{.locals = value.locals};
      if (!value.is_exact() || (cell != nullptr && !original.roles.contains(*cell))) return Known();
      const bool is_in_context =
          cell != nullptr ? llvm::is_contained(in_context, *cell) : original.primary.test(position);
      const bool leads_on = value.kind == Kind::kNode || (value.is_function() && cell != nullptr);
      return is_in_context || leads_on || (with_keyed && value.is_keyed) ? value : Known();
    });
  };
  // A large function may have a few variants. A small one may have many, as when its recursion is unrolled.
  const std::size_t most_variants = std::clamp<std::size_t>(1000 / original.size(), 4, 64);
  Key key{&lineage, select(false)};
  Inputs with_keyed = select(true);
  if (with_keyed == key.second) return key;
  std::set<Inputs>& variants = keyed_variants_[key];
  if (variants.size() < most_variants) variants.insert(with_keyed);
  if (variants.contains(with_keyed)) key.second = std::move(with_keyed);
  return key;
}

Version* Planner::VersionOf(Lineage& lineage, const Inputs& inputs) {
  // Any other input, such as a depth or a row number, is the meet over all calls so far with the same essentials.
  const Key essentials = EssentialsOf(lineage, inputs);
  Inputs& agreed = never_varied_.try_emplace(essentials, inputs).first->second;
  for (const auto& [so_far, now] : llvm::zip(agreed.arguments, inputs.arguments)) so_far = Meet(so_far, now);
  agreed.locals.MeetWith(inputs.locals);
  if (const auto found = versions_.find({&lineage, agreed}); found != versions_.end()) return &found->second;

  if (depth_ >= budget_.depth || budget_.steps == 0 || planned_ > budget_.module) {
    constexpr std::size_t kDepthOfGeneralVersions = 100;
    if (depth_ >= budget_.depth + kDepthOfGeneralVersions) return nullptr;
    const Inputs general = Changed(inputs, [](const Known& value, auto, auto) { return value.WithoutConstants(); });
    if (general != inputs) return has_met_budget_ = true, VersionOf(lineage, general);
  }
  Version& version = versions_.try_emplace({&lineage, agreed}, Version{&lineage, agreed}).first->second;
  ++depth_;
  Analyze(version, *this);
  --depth_;
  has_met_budget_ |= version.met_budget;
  planned_ += version.is_useful ? version.cost : 0;
  // The analysis may have found that an input which was lost in the meet is essential.
  return EssentialsOf(lineage, inputs) == essentials ? &version : VersionOf(lineage, inputs);
}

}  // namespace hotforge::cpu::detail::specializer
