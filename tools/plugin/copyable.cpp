#include "copyable.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/InstrTypes.h>
#include <llvm/IR/Module.h>

namespace hotforge::plugin {
namespace {

/// A larger constant would swell the object and slow each compile.
constexpr std::uint64_t kMostConstantBytes = 64 << 10;

/// Says whether assembly adds to another section, or names one of the module's symbols.
bool ReachesOutside(llvm::StringRef assembly, const llvm::Module& module) {
  llvm::SmallVector<llvm::StringRef> words;
  llvm::SplitString(assembly, words, " \t\r\n,;:()[]{}+-*$#@=");
  return llvm::any_of(words, [&module](llvm::StringRef word) {
    return word.ends_with("section") || word == ".data" || word == ".bss" || module.getNamedValue(word) != nullptr;
  });
}

bool CallCanBeCopied(const llvm::CallBase& call) {
  if (const auto* assembly = llvm::dyn_cast<llvm::InlineAsm>(call.getCalledOperand())) {
    return !ReachesOutside(assembly->getAsmString(), *call.getModule());
  }
  // Link-time optimization crashes on the record that would take the address of a function which a resolver picks.
  if (llvm::isa<llvm::GlobalIFunc>(call.getCalledOperand())) return !IsForLto(*call.getModule());
  // The linker lowers the first of these, and a pass that only Clang turns on lowers the second.
  const llvm::StringRef name = call.getCalledOperand()->getName();
  return !name.starts_with("llvm.type.checked.load") && !name.starts_with("llvm.matrix.");
}

}  // namespace

bool IsForLto(const llvm::Module& module) { return module.getModuleFlag("EnableSplitLTOUnit") != nullptr; }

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
         llvm::all_of(llvm::instructions(function), [](const llvm::Instruction& instruction) {
           const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
           return call == nullptr || CallCanBeCopied(*call);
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

}  // namespace hotforge::plugin
