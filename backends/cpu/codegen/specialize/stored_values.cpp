#include "stored_values.hpp"

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

namespace hotforge::cpu::detail {
namespace {

std::int64_t BytesOf(llvm::Type* type, const llvm::DataLayout& layout) {
  return static_cast<std::int64_t>(layout.getTypeStoreSize(type).getKnownMinValue());
}

/// Returns the argument that the first listed direct call passes for a parameter, or null if there is no such call.
llvm::Value* ArgumentFor(const llvm::Argument& parameter) {
  for (const llvm::User* user : parameter.getParent()->users()) {
    const auto* call = llvm::dyn_cast<llvm::CallBase>(user);
    if (call != nullptr && call->getCalledFunction() == parameter.getParent())
      return call->getArgOperand(parameter.getArgNo());
  }
  return nullptr;
}

}  // namespace

StoredValues::StoredValues(llvm::Module& module) : layout_(module.getDataLayout()) {
  for (llvm::Function& function : module) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      const auto add = [&](const llvm::Value& address, std::int64_t bytes, llvm::Value* value, bool is_copy) {
        if (const auto place = PlaceOf(address))
          writes_[place->object].push_back({place->offset, place->offset + bytes, value, is_copy});
      };
      if (auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction)) {
        add(*store->getPointerOperand(), BytesOf(store->getValueOperand()->getType(), layout_),
            store->getValueOperand(), false);
      } else if (auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(&instruction)) {
        const auto* length = llvm::dyn_cast<llvm::ConstantInt>(copy->getLength());
        if (length != nullptr && length->getValue().isIntN(31))
          add(*copy->getRawDest(), length->getSExtValue(), copy->getRawSource(), true);
      }
    }
  }
}

void StoredValues::Forget(const llvm::Function& function) {
  for (const llvm::Argument& parameter : function.args()) supposed_.erase(&parameter);
}

std::optional<ObjectOffset> StoredValues::PlaceOf(const llvm::Value& address, int levels) const {
  if (levels == 0) return std::nullopt;
  // A closure that is passed in registers has its pointers as integers.
  if (llvm::isa<llvm::PtrToIntInst, llvm::IntToPtrInst>(address))
    return PlaceOf(*llvm::cast<llvm::User>(address).getOperand(0), levels - 1);
  llvm::APInt offset(64, 0);
  const llvm::Value* base = address.getType()->isPointerTy() && address.getType()->getPointerAddressSpace() == 0
                                ? address.stripAndAccumulateConstantOffsets(layout_, offset, /*AllowNonInbounds=*/true)
                                : &address;
  std::optional<ObjectOffset> place;
  const llvm::Value* earlier = nullptr;
  if (llvm::isa<llvm::AllocaInst>(base) || llvm::isNoAliasCall(base)) {
    place = ObjectOffset{base, 0};
  } else if (const auto* parameter = llvm::dyn_cast<llvm::Argument>(base)) {
    if (const auto found = supposed_.find(parameter); found != supposed_.end()) place = found->second;
    earlier = ArgumentFor(*parameter);
  } else if (const auto* load = llvm::dyn_cast<llvm::LoadInst>(base)) {
    earlier = SourceOf(*load, levels - 1).first;
  } else if (const auto* cast = llvm::dyn_cast<llvm::IntToPtrInst>(base)) {
    earlier = cast->getOperand(0);
  }
  if (!place && earlier != nullptr) place = PlaceOf(*earlier, levels - 1);
  if (!place || !offset.isSignedIntN(32)) return std::nullopt;
  return ObjectOffset{place->object, place->offset + offset.getSExtValue()};
}

llvm::Constant* StoredValues::ConstantFor(const llvm::LoadInst& load) const {
  const auto [value, offset] = SourceOf(load, kMostLevels);
  auto* constant = llvm::dyn_cast_or_null<llvm::Constant>(value);
  if (constant == nullptr) return nullptr;
  return llvm::ConstantFoldLoadFromConst(constant, load.getType(), llvm::APInt(64, static_cast<std::uint64_t>(offset)),
                                         layout_);
}

std::vector<ObjectOffset> StoredValues::PointeesOf(const llvm::Value& object) const {
  std::vector<ObjectOffset> places;
  for (const Write& write : writes_.lookup(&object)) {
    if (const auto place = write.is_copy ? std::nullopt : PlaceOf(*write.value)) places.push_back(*place);
  }
  return places;
}

std::pair<llvm::Value*, std::int64_t> StoredValues::SourceOf(const llvm::LoadInst& load, int levels) const {
  const std::optional<ObjectOffset> place = PlaceOf(*load.getPointerOperand(), levels);
  return place ? Find(*place, BytesOf(load.getType(), layout_), levels) : std::pair<llvm::Value*, std::int64_t>();
}

std::pair<llvm::Value*, std::int64_t> StoredValues::Find(ObjectOffset place, std::int64_t bytes, int levels) const {
  const auto listed = writes_.find(place.object);
  if (listed == writes_.end() || levels == 0) return {};
  const auto overlaps = [&](const Write& write) {
    return write.begin < place.offset + bytes && place.offset < write.end;
  };
  const auto only = llvm::find_if(listed->second, overlaps);
  if (only == listed->second.end() || only->begin > place.offset || only->end < place.offset + bytes ||
      std::any_of(
          only, listed->second.end(),
          [&](const Write& write) { return overlaps(write) && write.value != only->value; })) {
    return {};
  }
  const std::int64_t offset = place.offset - only->begin;
  const auto* load = llvm::dyn_cast<llvm::LoadInst>(only->value);
  if (!only->is_copy && load == nullptr) return {only->value, offset};
  const std::optional<ObjectOffset> source =
      PlaceOf(only->is_copy ? *only->value : *load->getPointerOperand(), levels / 2);
  return source ? Find({source->object, source->offset + offset}, bytes, levels - 1)
                : std::pair<llvm::Value*, std::int64_t>();
}

}  // namespace hotforge::cpu::detail
