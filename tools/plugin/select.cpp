#include "select.hpp"

#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/TargetParser/Triple.h>

#include "object_records.hpp"

namespace hotforge::plugin {
namespace {

/// A larger constant would swell the object and slow each compile. Compiled code reads the host's at run time.
constexpr std::uint64_t kMostConstantBytes = 64 << 10;

/// Says whether a copy of the function would do what the function does.
bool CanBeCopied(const llvm::Function& function) {
  using llvm::Attribute;
  // A coroutine's copy would make frames that point into code which can be unloaded. The last four keep state beside
  // each value or frame, which only their own instrumentation maintains.
  for (const Attribute::AttrKind kind :
       {Attribute::Naked, Attribute::PresplitCoroutine, Attribute::SanitizeMemory, Attribute::SanitizeHWAddress,
        Attribute::SanitizeMemTag, Attribute::SafeStack}) {
    if (function.hasFnAttribute(kind)) return false;
  }
  return !function.hasGC() && !function.hasPrologueData() &&
         llvm::none_of(llvm::instructions(function), [](const llvm::Instruction& instruction) {
           // Only the linker can lower these.
           const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
           return call != nullptr && (call->getIntrinsicID() == llvm::Intrinsic::type_checked_load ||
                                      call->getIntrinsicID() == llvm::Intrinsic::type_checked_load_relative);
         });
}

bool IsFoldable(const llvm::GlobalVariable& variable) {
  // Programs walk from one variable in a named section to the next, which LLVM would take for an overrun.
  if (!variable.isConstant() || !variable.hasDefinitiveInitializer() || variable.isThreadLocal() ||
      variable.hasSection()) {
    return false;
  }
  const std::uint64_t bytes = variable.getParent()->getDataLayout().getTypeAllocSize(variable.getValueType());
  return bytes > 0 && bytes <= kMostConstantBytes;
}

bool CanHaveMarker(const llvm::Function& function) {
  // A section's owner may count on its layout. Static initializers are in a named section too.
  return !function.hasSection() && !function.hasPrefixData() && BytesAfterMarker(function).has_value();
}

/// Every caller of an inline function has a copy in its own module, so that needs a marker only if its address is
/// taken.
bool IsReachedByAddress(const llvm::Function& function) {
  return function.getName() != "main" && (!function.isDiscardableIfUnused() || function.hasAddressTaken());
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
    if (function != nullptr ? !CanBeCopied(*function) : variable == nullptr || !IsFoldable(*variable)) return;

    Kept kept{.references = ReferencesOf(*object)};
    kept.references.remove_if([this](llvm::Constant* reference) { return NeedsNoAddress(reference); });
    kept.inside_comdat = llvm::any_of(kept.references, IsPrivateToComdat);
    const bool is_same_everywhere = object->hasLinkOnceODRLinkage() || object->hasWeakODRLinkage();
    kept.is_definitive = !kept.inside_comdat && (variable != nullptr || is_same_everywhere ||
                                                 (object->isDSOLocal() && !object->isInterposable()));
    kept.has_marker =
        function != nullptr && CanHaveMarker(*function) && (IsReachedByAddress(*function) || !kept.is_definitive);
    if (kept.has_marker || kept.is_definitive) selection.insert({object, std::move(kept)});
  }

  Selection selection;

 private:
  /// The code generator may turn a call such as `floor` into an instruction, so the host may not link its library.
  /// Compiled code finds those functions by name.
  bool NeedsNoAddress(const llvm::Constant* reference) const {
    const auto* function = llvm::dyn_cast<llvm::Function>(reference);
    if (function == nullptr || !function->isDeclaration()) return false;
    llvm::LibFunc known{};
    return function->isIntrinsic() ||
           (library_.getLibFunc(*function, known) && llvm::TargetLibraryInfo(library_).hasOptimizedCodeGen(known) &&
            !function->hasAddressTaken());
  }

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
  for (std::size_t i = 0; i < selector.selection.size(); ++i) {
    const References references = selector.selection.begin()[static_cast<std::ptrdiff_t>(i)].second.references;
    for (llvm::Constant* reference : references) selector.Consider(reference);
  }
  return std::move(selector.selection);
}

}  // namespace hotforge::plugin
