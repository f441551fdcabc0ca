#include "node_addresses.hpp"

#include <llvm/IR/Module.h>

#include <map>

#include "exchange/names.hpp"

namespace hotforge::cpu::detail::specializer {
namespace {

constexpr llvm::StringRef kNodeAddress = "hotforge.node";

/// Each node has its own function, so that LLVM cannot merge two placeholders into one call with a variable node.
std::optional<std::uint32_t> NodeOf(const llvm::Function& function) {
  llvm::StringRef name = function.getName();
  std::uint32_t node = 0;
  return name.consume_front(kNodeAddress) && name.consume_front(".") && !name.getAsInteger(10, node)
             ? std::optional(node)
             : std::nullopt;
}

/// Loads each node's address once, right after the definition of the root. The loads are safe to speculate, since the
/// walk that made the key has just read the same pointers. Lives only within `LoadNodeAddresses`.
class PathLoader {
 public:
  PathLoader(const ConstantMemory& memory, llvm::Value& root, llvm::Function& function)
      : memory_(memory), root_(root), builder_(function.getContext()) {
    auto* instruction = llvm::dyn_cast<llvm::Instruction>(&root);
    builder_.SetInsertPoint(
        instruction != nullptr
            ? instruction->getInsertionPointAfterDef().value()  // NOLINT(bugprone-unchecked-optional-access)
            : function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
    // The optimizer inferred these attributes before there was any load through the root.
    function.removeFnAttr(llvm::Attribute::Memory);
    if (auto* argument = llvm::dyn_cast<llvm::Argument>(&root))
      argument->removeAttr(llvm::Attribute::ReadNone), argument->removeAttr(llvm::Attribute::WriteOnly);
  }

  llvm::Value* AddressOf(std::uint32_t node) {
    llvm::SmallVector<std::pair<std::uint32_t, ConstantMemory::Path>> missing;
    std::uint32_t nearest = node;
    while (!addresses_.contains(nearest)) {
      const std::optional<ConstantMemory::Path>& path = memory_.node(nearest).path;
      if (const std::optional<std::uint64_t> rank = memory_.node(nearest).place) {
        addresses_[nearest] = LoadFixedAddress(*rank);
      } else if (path) {
        missing.emplace_back(std::exchange(nearest, path->parent), *path);
      } else {
        addresses_[nearest] = &root_;
      }
    }
    for (const auto& [number, path] : llvm::reverse(missing)) {
      llvm::LoadInst* pointer =
          builder_.CreateAlignedLoad(builder_.getPtrTy(), Moved(addresses_[path.parent], path.offset), llvm::Align(1));
      pointer->setMetadata(llvm::LLVMContext::MD_invariant_load, llvm::MDNode::get(builder_.getContext(), {}));
      addresses_[number] = Moved(pointer, -path.inside);
    }
    return addresses_[node];
  }

 private:
  /// The address is not a symbol of its own, since LLVM would take that to differ from the host's name for it.
  llvm::Value* LoadFixedAddress(std::uint64_t rank) {
    llvm::Module& module = *builder_.GetInsertBlock()->getModule();
    llvm::Constant* const table =
        module.getOrInsertGlobal(kAddressesName, llvm::ArrayType::get(builder_.getPtrTy(), 0));
    llvm::LoadInst* const address =
        builder_.CreateLoad(builder_.getPtrTy(), builder_.CreateConstGEP1_64(builder_.getPtrTy(), table, rank));
    address->setMetadata(llvm::LLVMContext::MD_invariant_load, llvm::MDNode::get(builder_.getContext(), {}));
    return address;
  }

  llvm::Value* Moved(llvm::Value* address, std::int64_t bytes) {
    return bytes == 0 ? address
                      : builder_.CreatePtrAdd(address, llvm::ConstantInt::getSigned(builder_.getInt64Ty(), bytes));
  }

  const ConstantMemory& memory_;
  llvm::Value& root_;
  llvm::IRBuilder<> builder_;
  llvm::DenseMap<std::uint32_t, llvm::Value*> addresses_;
};

}  // namespace

llvm::Value* CreateNodeAddress(llvm::IRBuilder<>& builder, std::uint32_t node, llvm::Value* root) {
  llvm::FunctionCallee callee = builder.GetInsertBlock()->getModule()->getOrInsertFunction(
      (kNodeAddress + "." + llvm::Twine(node)).str(), builder.getPtrTy(), builder.getPtrTy());
  auto& function = llvm::cast<llvm::Function>(*callee.getCallee());
  function.setDoesNotAccessMemory();
  function.setDoesNotThrow();
  function.setWillReturn();
  function.setSpeculatable();
  function.addFnAttr(llvm::Attribute::NoMerge);
  return builder.CreateCall(callee, {root});
}

std::optional<std::uint32_t> NodeWhoseAddressIs(const llvm::CallBase& call) {
  return call.getCalledFunction() != nullptr ? NodeOf(*call.getCalledFunction()) : std::nullopt;
}

void LoadNodeAddresses(llvm::Module& module, const ConstantMemory& memory) {
  std::map<std::pair<const llvm::Function*, const llvm::Value*>, PathLoader> loaders;
  // One placeholder's replacement may be another placeholder.
  llvm::SmallVector<std::pair<llvm::CallBase*, llvm::WeakTrackingVH>> replacements;
  for (llvm::Function& function : module) {
    const std::optional<std::uint32_t> node = NodeOf(function);
    if (!node) continue;
    for (llvm::User* user : function.users()) {
      auto* call = llvm::cast<llvm::CallBase>(user);
      llvm::Value& root = *call->getArgOperand(0);
      PathLoader& loader =
          loaders.try_emplace({call->getFunction(), &root}, memory, root, *call->getFunction()).first->second;
      replacements.emplace_back(call, loader.AddressOf(*node));
    }
  }
  for (const auto& [call, address] : replacements) {
    call->replaceAllUsesWith(address);
    call->eraseFromParent();
  }
}

}  // namespace hotforge::cpu::detail::specializer
