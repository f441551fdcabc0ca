#include "select.hpp"

#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/InstrTypes.h>
#include <llvm/TargetParser/Triple.h>

#include "copyable.hpp"
#include "exchange/object_records.hpp"
#include "library_calls.hpp"

namespace hotforge::plugin {
namespace {

bool CanHaveMarker(const llvm::Function& function) {
  // The owner of a section may count on its layout. Static initializers are in `.text.startup`.
  const llvm::StringRef section = function.getSection();
  return (section.empty() || (section.starts_with(".text.") && section != ".text.startup")) &&
         !function.hasPrefixData() && BytesAfterMarker(function).has_value();
}

/// Every caller of an inline function has a copy in its own module, so that is kept only if something else needs it.
bool IsReachedByAddress(const llvm::Function& function) {
  return !function.isDeclarationForLinker() && function.getName() != "main" &&
         (!function.isDiscardableIfUnused() || function.hasAddressTaken());
}

/// The linker may discard a comdat in favour of another file's, and then rejects a reference to its private parts.
bool IsPrivateToComdat(const llvm::Constant* constant) {
  const auto* label = llvm::dyn_cast<llvm::BlockAddress>(constant);
  const auto* value = label != nullptr ? label->getFunction() : llvm::cast<llvm::GlobalValue>(constant);
  return (label != nullptr || value->hasLocalLinkage()) && value->hasComdat() &&
         value->getComdat()->getSelectionKind() != llvm::Comdat::NoDeduplicate;
}

/// Decides on the definitions of one module. It is a local variable of one run of the plugin.
class Selector {
 public:
  explicit Selector(llvm::Module& module) : library_(llvm::Triple(module.getTargetTriple())) {}

  void Consider(llvm::Constant* constant) {
    auto* object = llvm::dyn_cast<llvm::GlobalObject>(constant);
    if (object == nullptr || object->isDeclarationForLinker() || !considered_.insert(object).second) return;
    auto* function = llvm::dyn_cast<llvm::Function>(object);
    const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(object);
    const bool can_have_marker = function != nullptr && CanHaveMarker(*function);
    if (function != nullptr ? ObstacleToCopying(*function) != cpu::detail::Obstacle::kNone
                            : variable == nullptr || !IsFoldable(*variable)) {
      if (can_have_marker) selection.marked_only.push_back(function);
      return;
    }
    Kept kept{.references = ReferencesOf(*object)};
    kept.references.remove_if([this](llvm::Constant* reference) { return NeedsNoAddress(reference); });
    if (function != nullptr) AddLibraryFunctions(*function, kept.references);
    kept.inside_comdat = llvm::any_of(kept.references, IsPrivateToComdat);
    kept.is_default = !kept.inside_comdat &&
                      (variable != nullptr || IsInline(*object) || (object->isDSOLocal() && !object->isInterposable()));
    kept.has_marker =
        can_have_marker && (!function->hasLocalLinkage() || !kept.is_default || function->hasAddressTaken());
    if (kept.has_marker || kept.is_default) selection.definitions.insert({object, std::move(kept)});
  }

  Selection selection;

 private:
  bool NeedsNoAddress(const llvm::Constant* reference) {
    const auto* function = llvm::dyn_cast<llvm::Function>(reference);
    if (function == nullptr) {
      const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(reference);
      return variable != nullptr && variable->getSection() == "llvm.metadata";  // It is the text of an annotation.
    }
    const auto [known, added] = needs_no_address_.try_emplace(function);
    if (added) known->second = function->isIntrinsic() || MayBecomeAnInstruction(*function);
    return known->second;
  }

  /// The code generator may turn a call such as `floor` into an instruction, so the host may not link libm. Compiled
  /// code finds those functions by name. Their results are exact, so any implementation will do.
  [[nodiscard]] bool MayBecomeAnInstruction(const llvm::Function& function) const {
    llvm::LibFunc known{};
    return function.isDeclaration() && function.doesNotAccessMemory() && library_.getLibFunc(function, known) &&
           llvm::TargetLibraryInfo(library_).hasOptimizedCodeGen(known) && !HasNoInstruction(function.getName()) &&
           llvm::all_of(function.uses(), [](const llvm::Use& use) {
             const auto* call = llvm::dyn_cast<llvm::CallBase>(use.getUser());
             return call != nullptr && call->isCallee(&use) && !call->isNoBuiltin();
           });
  }

  llvm::DenseMap<const llvm::Function*, bool> needs_no_address_;
  llvm::TargetLibraryInfoImpl library_;
  llvm::DenseSet<const llvm::GlobalObject*> considered_;
};

}  // namespace

std::optional<unsigned> BytesAfterMarker(const llvm::Function& function) {
  // Control-flow integrity either puts its own data there, or gives the function another address.
  if (function.hasMetadata(llvm::LLVMContext::MD_kcfi_type) || function.hasMetadata(llvm::LLVMContext::MD_type)) {
    return std::nullopt;
  }
  const unsigned nop_bytes = llvm::Triple(function.getParent()->getTargetTriple()).isX86() ? 1 : 4;
  const std::uint64_t bytes = nop_bytes * function.getFnAttributeAsParsedInteger("patchable-function-prefix") +
                              (function.hasMetadata(llvm::LLVMContext::MD_func_sanitize) ? 8 : 0);
  return bytes <= cpu::detail::kMostBytesAfterMarker ? std::optional(static_cast<unsigned>(bytes)) : std::nullopt;
}

Selection SelectDefinitions(llvm::Module& module) {
  Selector selector(module);
  for (llvm::Function& function : module) {
    if (IsReachedByAddress(function) && CanHaveMarker(function)) selector.Consider(&function);
  }
  for (std::size_t i = 0; i < selector.selection.definitions.size(); ++i) {
    const References references =
        selector.selection.definitions.begin()[static_cast<std::ptrdiff_t>(i)].second.references;
    for (llvm::Constant* reference : references) selector.Consider(reference);
  }
  return std::move(selector.selection);
}

}  // namespace hotforge::plugin
