#include "regions.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Operator.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <optional>

namespace hotforge::cpu::detail {
namespace {

// A fork's arguments are a location, a count, the region, and the region's own arguments. The region takes two thread
// numbers ahead of its own arguments.
constexpr unsigned kRegionPosition = 2;
constexpr std::size_t kMostRegions = 32;
constexpr int kMostHolders = 4;

/// Returns the region that an instruction starts, or null.
llvm::Function* RegionOf(const llvm::User& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  const llvm::Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
  if (callee == nullptr || (callee->getName() != "__kmpc_fork_call" && callee->getName() != "__kmpc_fork_teams"))
    return nullptr;
  auto* region = llvm::dyn_cast<llvm::Function>(call->getArgOperand(kRegionPosition));
  return region != nullptr && region->arg_size() + 1 == call->arg_size() ? region : nullptr;
}

/// One load or store of a local's bytes.
struct Access {
  llvm::Instruction* instruction;
  std::int64_t begin;
  std::int64_t end;

  [[nodiscard]] bool Overlaps(const Access& other) const { return begin < other.end && other.begin < end; }
};

/// Every load and store of one local variable, across functions. Only the compiling thread uses this class.
class LocalUses {
 public:
  /// Returns nothing if the local escapes, or may be written at an unknown offset.
  static std::optional<LocalUses> Of(llvm::AllocaInst& local, int levels = kMostHolders) {
    LocalUses uses(local.getModule()->getDataLayout(), levels);
    return levels > 0 && uses.Follow(local, 0) ? std::optional(std::move(uses)) : std::nullopt;
  }

  /// Forwards a constant store to the loads of its bytes, if no other store overlaps those bytes. Order does not
  /// matter, since a load before the store would read an undefined value.
  bool Fold() {
    bool changed = false;
    for (const Access& store : stores_) {
      auto* value = llvm::dyn_cast<llvm::Constant>(store.instruction->getOperand(0));
      if (value == nullptr || !IsOnlyStore(store)) continue;
      bool is_still_read = has_other_readers_;
      for (const Access& load : loads_) {
        if (!load.Overlaps(store)) continue;
        const llvm::APInt offset(64, static_cast<std::uint64_t>(load.begin - store.begin), /*isSigned=*/true);
        llvm::Constant* folded =
            store.begin <= load.begin && load.end <= store.end
                ? llvm::ConstantFoldLoadFromConst(value, load.instruction->getType(), offset, *layout_)
                : nullptr;
        changed |= folded != nullptr && !load.instruction->use_empty();
        if (folded != nullptr) load.instruction->replaceAllUsesWith(folded);
        is_still_read |= folded == nullptr;
      }
      // The store is dead. With its old operand, the address of a constant argument would seem to escape.
      if (!is_still_read) store.instruction->setOperand(0, llvm::Constant::getNullValue(value->getType()));
    }
    return changed;
  }

 private:
  LocalUses(const llvm::DataLayout& layout, int levels) : layout_(&layout), levels_(levels) {}

  [[nodiscard]] bool IsOnlyStore(const Access& store) const {
    return llvm::count_if(stores_, [&](const Access& other) { return other.Overlaps(store); }) == 1;
  }

  [[nodiscard]] Access AccessBy(llvm::Instruction& instruction, std::int64_t offset) const {
    const auto bytes = layout_->getTypeStoreSize(llvm::getLoadStoreType(&instruction)).getFixedValue();
    return {&instruction, offset, offset + static_cast<std::int64_t>(bytes)};
  }

  /// `address` is at `offset` in the local, or anywhere in the local if `offset` is empty.
  bool Follow(llvm::Value& address, std::optional<std::int64_t> offset) {
    if (!followed_.insert(&address).second) return false;
    return llvm::all_of(address.uses(), [&](llvm::Use& use) { return FollowUse(use, offset); });
  }

  bool FollowUse(llvm::Use& use, std::optional<std::int64_t> offset) {
    auto& user = *llvm::cast<llvm::Instruction>(use.getUser());
    if (user.isVolatile() || user.isAtomic()) return false;
    if (auto* step = llvm::dyn_cast<llvm::GEPOperator>(&user)) {
      llvm::APInt more(64, 0);
      const bool is_known = offset && step->accumulateConstantOffset(*layout_, more) && more.isSignedIntN(32);
      return Follow(user, is_known ? std::optional(*offset + more.getSExtValue()) : std::nullopt);
    }
    if (auto* call = llvm::dyn_cast<llvm::CallBase>(&user)) return FollowCall(*call, use, offset);
    // A scalable vector has no known length, so the bytes that the access covers are unknown.
    if (llvm::isa<llvm::LoadInst, llvm::StoreInst>(user) && llvm::getLoadStoreType(&user)->isScalableTy())
      offset.reset();
    if (llvm::isa<llvm::LoadInst>(user)) {
      if (offset) loads_.push_back(AccessBy(user, *offset));
      has_other_readers_ |= !offset;
      return true;
    }
    auto* store = llvm::dyn_cast<llvm::StoreInst>(&user);
    if (store == nullptr || !offset) return false;
    if (use.getOperandNo() == 0) return FollowHolder(*store, *offset);
    stores_.push_back(AccessBy(user, *offset));
    return true;
  }

  bool FollowCall(llvm::CallBase& call, const llvm::Use& use, std::optional<std::int64_t> offset) {
    if (call.isLifetimeStartOrEnd()) return true;
    if (!call.isArgOperand(&use)) return false;
    const unsigned position = use.getOperandNo();
    llvm::Function* region = position > kRegionPosition ? RegionOf(call) : nullptr;
    llvm::Function* callee = region != nullptr ? region : call.getCalledFunction();
    const unsigned parameter = region != nullptr ? position - 1 : position;
    if (callee != nullptr && callee->hasLocalLinkage() && callee->hasOneUse() && parameter < callee->arg_size() &&
        !callee->getArg(parameter)->hasPassPointeeByValueCopyAttr()) {
      return Follow(*callee->getArg(parameter), offset);
    }
    has_other_readers_ = true;
    return region != nullptr
               ? region->getArg(parameter)->hasNoCaptureAttr() && region->getArg(parameter)->onlyReadsMemory()
               : call.doesNotCapture(position) && call.onlyReadsMemory(position);
  }

  /// The local's address is stored in another local, the *holder*, so loads from that slot yield the address too.
  bool FollowHolder(llvm::StoreInst& store, std::int64_t offset) {
    auto* holder = llvm::dyn_cast<llvm::AllocaInst>(store.getPointerOperand()->stripInBoundsConstantOffsets());
    const std::optional<LocalUses> held = holder != nullptr ? Of(*holder, levels_ - 1) : std::nullopt;
    if (!held || held->has_other_readers_) return false;
    const Access* slot =
        llvm::find_if(held->stores_, [&](const Access& listed) { return listed.instruction == &store; });
    return slot != held->stores_.end() && held->IsOnlyStore(*slot) &&
           llvm::all_of(held->loads_, [&](const Access& load) {
             return !load.Overlaps(*slot) || (load.begin == slot->begin && load.instruction->getType()->isPointerTy() &&
                                              Follow(*load.instruction, offset));
           });
  }

  const llvm::DataLayout* layout_;
  int levels_;
  llvm::SmallVector<Access> loads_;
  llvm::SmallVector<Access> stores_;
  bool has_other_readers_ = false;
  llvm::SmallPtrSet<const llvm::Value*, 8> followed_;
};

/// Gives a fork a private copy of its region. Returns the copy, or null if no copy was needed or possible.
llvm::Function* CopyRegion(llvm::CallBase& fork, llvm::Function& region, HostCode& host) {
  if (region.hasLocalLinkage() && region.hasOneUse()) return nullptr;
  llvm::ValueToValueMapTy unused;
  llvm::Function* copy = region.isDeclaration() ? host.CopyOf(region) : llvm::CloneFunction(&region, unused);
  if (copy != nullptr) fork.setArgOperand(kRegionPosition, copy);
  return copy;
}

/// Propagates a fork's constant arguments into the region. A `firstprivate` variable may be passed by value.
bool FoldArguments(llvm::CallBase& fork, llvm::Function& region) {
  bool changed = false;
  for (llvm::Argument& parameter : llvm::drop_begin(region.args(), 2)) {
    auto* constant = llvm::dyn_cast<llvm::Constant>(fork.getArgOperand(parameter.getArgNo() + 1));
    if (constant == nullptr || parameter.use_empty() || constant->getType() != parameter.getType()) continue;
    parameter.replaceAllUsesWith(constant);
    // Accesses that were inferred to be to argument memory may now be to a global.
    region.removeFnAttr(llvm::Attribute::Memory);
    changed = true;
  }
  return changed;
}

}  // namespace

bool FoldIntoRegions(llvm::Module& module, HostCode& host) {
  llvm::SmallVector<llvm::Function*> functions(llvm::make_pointer_range(module));
  std::size_t copies = 0;
  bool has_region = false;
  bool changed = false;
  for (std::size_t i = 0; i < functions.size(); ++i) {
    for (llvm::Instruction& instruction : llvm::instructions(functions[i])) {
      if (RegionOf(instruction) == nullptr) continue;
      auto& fork = llvm::cast<llvm::CallBase>(instruction);
      llvm::Function* copy = copies < kMostRegions ? CopyRegion(fork, *RegionOf(fork), host) : nullptr;
      if (copy != nullptr) functions.push_back(copy);
      copies += copy != nullptr ? 1 : 0;
      llvm::Function& region = *RegionOf(fork);
      if (region.hasLocalLinkage() && region.hasOneUse()) changed |= FoldArguments(fork, region);
      has_region = true;
    }
  }
  if (!has_region) return false;
  for (llvm::Function* function : functions) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      auto* local = llvm::dyn_cast<llvm::AllocaInst>(&instruction);
      if (std::optional<LocalUses> uses = local != nullptr ? LocalUses::Of(*local) : std::nullopt)
        changed |= uses->Fold();
    }
  }
  return changed || copies > 0;
}

}  // namespace hotforge::cpu::detail
