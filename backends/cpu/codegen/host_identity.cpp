#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/IntrinsicInst.h>

#include <set>
#include <utility>

#include "captures.hpp"
#include "ir.hpp"
#include "names.hpp"
#include "symbol_name.hpp"

// A kernel's module has copies of the host's functions and constants, at other addresses. This file finds the copies
// whose address the host could compare with its own. It does not keep addresses valid; permanent.cpp does that.
namespace hotforge::cpu::detail {
namespace {

bool IsEntry(const llvm::Function& function) { return function.getName() == llvm::StringRef(kEntryName); }

bool HostHas(const llvm::GlobalObject& object) {
  const auto* function = llvm::dyn_cast<llvm::Function>(&object);
  const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(&object);
  return (function != nullptr && function->hasFnAttribute(kHostHasItAttribute)) ||
         (variable != nullptr && variable->hasAttribute(kHostHasItAttribute));
}

/// Returns the values that an address may be made from, such as objects, loads and parameters. A handle or a small
/// struct carries a pointer as an integer, so this looks through integers and aggregates too.
llvm::SmallVector<const llvm::Value*> OriginsOf(const llvm::Value* address) {
  llvm::SmallVector<const llvm::Value*> origins;
  llvm::SmallSetVector<const llvm::Value*, 8> steps;
  steps.insert(address);
  for (std::size_t i = 0; i < steps.size(); ++i) {
    llvm::SmallVector<const llvm::Value*> objects;
    llvm::getUnderlyingObjects(steps[i], objects, nullptr, /*MaxLookup=*/0);
    for (const llvm::Value* object : objects) {
      const auto* call = llvm::dyn_cast<llvm::CallBase>(object);
      const llvm::Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
      if (callee != nullptr && !callee->isDeclaration()) {
        for (const llvm::BasicBlock& block : *callee) {
          if (const auto* returned = llvm::dyn_cast<llvm::ReturnInst>(block.getTerminator()))
            steps.insert(returned->op_begin(), returned->op_end());
        }
      } else if (llvm::isa<llvm::CastInst, llvm::BinaryOperator, llvm::FreezeInst, llvm::ExtractValueInst,
                           llvm::InsertValueInst>(object)) {
        const auto* operation = llvm::cast<llvm::User>(object);
        steps.insert(operation->op_begin(), operation->op_end());
      } else if (!llvm::isa<llvm::ConstantData>(object)) {
        origins.push_back(object);
      }
    }
  }
  return origins;
}

/// Follows the address of one definition through the module, to see whether it is returned, stored for the host, thrown
/// or compared. What merely may show it to the host, such as passing it to a host function, counts only if the host has
/// that definition under the same name, since a wrong guess then refuses nothing.
class EscapeSearch {
 public:
  explicit EscapeSearch(const llvm::GlobalObject& object) : object_(object) {
    Follow(&object, kAddress);
    for (const llvm::BlockAddress* label : LabelsIn(object)) Follow(label, kAddress);
  }

  bool Escapes() {
    while (!pending_.empty() && !escaped_) {
      const auto [value, relation] = pending_.pop_back_val();
      for (const llvm::Use& use : value->uses()) Visit(use, relation);
    }
    return escaped_;
  }

 private:
  enum Relation : std::uint8_t { kAddress, kPointsToAddress };

  void Follow(const llvm::Value* value, Relation relation) {
    if (seen_.emplace(value, relation).second) pending_.emplace_back(value, relation);
  }

  void Visit(const llvm::Use& use, Relation relation) {
    const llvm::User* user = use.getUser();
    if (llvm::isa<llvm::GlobalVariable>(user)) {
      Follow(user, kPointsToAddress);
    } else if (const auto* call = llvm::dyn_cast<llvm::CallBase>(user)) {
      if (call->isArgOperand(&use)) VisitArgument(*call, call->getArgOperandNo(&use), relation);
    } else if (const auto* store = llvm::dyn_cast<llvm::StoreInst>(user)) {
      if (use.getOperandNo() == 0) StoredAt(store->getPointerOperand());
    } else if (const auto* returned = llvm::dyn_cast<llvm::ReturnInst>(user)) {
      escaped_ |= IsEntry(*returned->getFunction());
      for (const llvm::User* caller : returned->getFunction()->users()) Follow(caller, relation);
    } else if (llvm::isa<llvm::LoadInst>(user)) {
      const llvm::Type& type = *user->getType();
      const bool may_be_small_struct = type.isIntOrIntVectorTy(64) || type.isAggregateType();
      const bool may_be_address = type.isPtrOrPtrVectorTy() || (may_be_small_struct && HostHas(object_));
      if (relation == kPointsToAddress && may_be_address) Follow(user, kAddress);
    } else if (llvm::isa<llvm::ICmpInst>(user)) {
      // The host's copy of a function or of a named object has another address. Loops compare within one array.
      const llvm::Value* other = user->getOperand(1 - use.getOperandNo());
      escaped_ |= relation == kAddress && !llvm::isa<llvm::Constant>(other) &&
                  (llvm::isa<llvm::Function>(object_) || (HostHas(object_) && IsHostPointer(other)));
    } else if (llvm::isa<llvm::LandingPadInst>(user)) {
      escaped_ = true;
    } else if (!llvm::isa<llvm::BinaryOperator, llvm::Function>(user)) {
      Follow(user, relation);  // Offsets, casts, choices and aggregates. A difference of pointers is just a number.
    }
  }

  void VisitArgument(const llvm::CallBase& call, unsigned position, Relation relation) {
    const llvm::Function* callee = call.getCalledFunction();
    if (const auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(&call)) {
      if (position == 1 && relation == kPointsToAddress) StoredAt(copy->getRawDest());
    } else if (callee != nullptr && !callee->isDeclaration() && position < callee->arg_size()) {
      Follow(callee->getArg(position), relation);
    } else if (call.onlyReadsMemory()) {
      if (call.getType()->isPointerTy()) Follow(&call, kAddress);  // As memchr returns.
    } else if (!llvm::isa<llvm::IntrinsicInst>(call)) {
      const bool throws =
          callee != nullptr && (callee->getName() == "__cxa_throw" || callee->getName() == "__cxa_atexit" ||
                                callee->getName() == "__cxa_init_primary_exception");
      escaped_ |= throws || (HostHas(object_) && relation == kAddress);
    }
  }

  void StoredAt(const llvm::Value* address) {
    for (const llvm::Value* place : OriginsOf(address)) {
      if (!stored_at_.insert(place).second) continue;
      escaped_ |= ComesFromHost(*place);
      Follow(place, kPointsToAddress);
      if (const auto* load = llvm::dyn_cast<llvm::LoadInst>(place)) StoredAt(load->getPointerOperand());
      const auto* parameter = llvm::dyn_cast<llvm::Argument>(place);
      if (parameter == nullptr) continue;
      for (const llvm::Use& use : parameter->getParent()->uses()) {
        const auto* call = llvm::dyn_cast<llvm::CallBase>(use.getUser());
        if (call != nullptr && call->isCallee(&use)) StoredAt(call->getArgOperand(parameter->getArgNo()));
      }
    }
  }

  [[nodiscard]] bool ComesFromHost(const llvm::Value& origin) const {
    if (const auto* parameter = llvm::dyn_cast<llvm::Argument>(&origin)) return IsEntry(*parameter->getParent());
    if (llvm::isa<llvm::CallBase>(origin)) return HostHas(object_) && !llvm::isNoAliasCall(&origin);
    const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(&origin);
    return variable != nullptr && variable->isDeclaration();
  }

  /// Says whether a pointer may come from the host, itself or through memory.
  [[nodiscard]] bool IsHostPointer(const llvm::Value* pointer) const {
    llvm::SmallSetVector<const llvm::Value*, 8> pointers;
    pointers.insert(pointer);
    for (std::size_t i = 0; i < pointers.size(); ++i) {
      for (const llvm::Value* origin : OriginsOf(pointers[i])) {
        if (ComesFromHost(*origin)) return true;
        if (const auto* load = llvm::dyn_cast<llvm::LoadInst>(origin)) pointers.insert(load->getPointerOperand());
      }
    }
    return false;
  }

  const llvm::GlobalObject& object_;
  llvm::SmallVector<std::pair<const llvm::Value*, Relation>> pending_;
  std::set<std::pair<const llvm::Value*, Relation>> seen_;
  std::set<const llvm::Value*> stored_at_;
  bool escaped_ = false;
};

bool Escapes(const llvm::GlobalObject& object) { return !object.isDeclaration() && EscapeSearch(object).Escapes(); }

}  // namespace

void MakeImport(llvm::GlobalObject& object) {
  if (auto* function = llvm::dyn_cast<llvm::Function>(&object)) function->deleteBody();
  if (auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(&object)) variable->setInitializer(nullptr);
  object.setLinkage(llvm::GlobalValue::ExternalLinkage);
  object.setDSOLocal(false);
}

absl::Status UseHostAddresses(llvm::Module& module) {
  llvm::SmallVector<llvm::GlobalObject*> shared;
  for (llvm::GlobalObject& object : module.global_objects()) {
    if (HostHas(object) && Escapes(object)) shared.push_back(&object);
  }
  for (llvm::GlobalObject* object : shared) MakeImport(*object);
  if (!shared.empty()) RemoveUnreachable(module);
  for (const llvm::GlobalObject& object : module.global_objects()) {
    // The language gives a literal no address of its own, and a constant argument can go back to the caller's.
    const bool any_address_will_do = llvm::isa<llvm::GlobalVariable>(object) &&
                                     (object.hasGlobalUnnamedAddr() || object.getName().starts_with(kConstantPrefix));
    if (object.getName().starts_with("llvm.") || any_address_will_do || !Escapes(object)) continue;
    return absl::FailedPreconditionError(
        "the code returns, stores, throws or compares the address of " + ReadableName(object.getName()) +
        ", which would differ from the host's; use an index, or something with external linkage");
  }
  return absl::OkStatus();
}

}  // namespace hotforge::cpu::detail
