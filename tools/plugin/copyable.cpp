#include "copyable.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/InstrTypes.h>
#include <llvm/IR/Module.h>

namespace hotforge::plugin {
namespace {

using cpu::detail::Obstacle;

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

Obstacle ObstacleIn(const llvm::CallBase& call) {
  if (const auto* assembly = llvm::dyn_cast<llvm::InlineAsm>(call.getCalledOperand())) {
    return ReachesOutside(assembly->getAsmString(), *call.getModule()) ? Obstacle::kAssembly : Obstacle::kNone;
  }
  // Link-time optimization crashes on the record that would take the address of a function which a resolver picks.
  const bool is_picked = llvm::isa<llvm::GlobalIFunc>(call.getCalledOperand()) && IsForLto(*call.getModule());
  // The linker lowers the first of these, and a pass that only Clang turns on lowers the second.
  const llvm::StringRef name = call.getCalledOperand()->getName();
  return is_picked || name.starts_with("llvm.type.checked.load") || name.starts_with("llvm.matrix.")
             ? Obstacle::kLoweredByTheBuild
             : Obstacle::kNone;
}

}  // namespace

bool IsForLto(const llvm::Module& module) { return module.getModuleFlag("EnableSplitLTOUnit") != nullptr; }

Obstacle ObstacleToCopying(const llvm::Function& function) {
  using llvm::Attribute;
  if (function.hasFnAttribute(Attribute::Naked) || function.hasPrologueData()) return Obstacle::kNaked;
  // A coroutine's copy would make frames that point into code which can be unloaded.
  if (function.isPresplitCoroutine()) return Obstacle::kCoroutine;
  // These keep state beside each value or frame, which only their own instrumentation maintains.
  for (const Attribute::AttrKind kind :
       {Attribute::SanitizeMemory, Attribute::SanitizeHWAddress, Attribute::SanitizeMemTag, Attribute::SafeStack}) {
    if (function.hasFnAttribute(kind)) return Obstacle::kSanitizer;
  }
  if (function.hasGC()) return Obstacle::kLoweredByTheBuild;
  for (const llvm::Instruction& instruction : llvm::instructions(function)) {
    const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    const Obstacle obstacle = call != nullptr ? ObstacleIn(*call) : Obstacle::kNone;
    if (obstacle != Obstacle::kNone) return obstacle;
  }
  return Obstacle::kNone;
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
