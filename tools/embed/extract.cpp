#include "extract.hpp"

#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Transforms/IPO/GlobalDCE.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include <map>

#include "copy_module.hpp"
#include "libm.hpp"
#include "names.hpp"

namespace hotforge::embed {
namespace {

using cpu::detail::IsInexactMath;

llvm::SmallVector<llvm::CallBase*> CallsIn(llvm::Function& function) {
  llvm::SmallVector<llvm::CallBase*> calls;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction)) calls.push_back(call);
  }
  return calls;
}

void PromoteLocals(llvm::Function& function) {
  llvm::SmallVector<llvm::AllocaInst*> locals;
  for (llvm::Instruction& instruction : function.getEntryBlock()) {
    auto* local = llvm::dyn_cast<llvm::AllocaInst>(&instruction);
    if (local != nullptr && llvm::isAllocaPromotable(local)) locals.push_back(local);
  }
  llvm::DominatorTree dominators(function);
  llvm::PromoteMemToReg(locals, dominators);
}

/// Says whether this is `std::sin(float)` or its like, which hide a literal argument from the call that they make.
bool IsMathWrapper(llvm::Function* function) {
  return function != nullptr && function->size() == 1 && function->getName().starts_with("_ZSt") &&
         llvm::any_of(CallsIn(*function), [](llvm::CallBase* call) { return IsInexactMath(*call); });
}

/// Every optimizing compiler folds libm calls on literals, and `pow` to the literal power 2 or -1. Those stay
/// foldable; a call on one of Hotforge's constants must not be, since the host computes it at run time.
void MarkFoldableMath(llvm::Function& function) {
  for (llvm::CallBase* call : CallsIn(function)) {
    if (!IsMathWrapper(call->getCalledFunction())) continue;
    PromoteLocals(*call->getCalledFunction());
    llvm::InlineFunctionInfo unused;
    llvm::InlineFunction(*call, unused);
  }
  if (llvm::none_of(CallsIn(function), [](llvm::CallBase* call) { return IsInexactMath(*call); })) return;
  PromoteLocals(function);
  for (llvm::CallBase* call : CallsIn(function)) {
    if (!IsInexactMath(*call)) continue;
    const auto* last = llvm::dyn_cast<llvm::ConstantFP>(call->getArgOperand(call->arg_size() - 1));
    const bool simple_power = call->getCalledFunction()->getName().contains("pow") && last != nullptr &&
                              (last->isExactlyValue(2) || last->isExactlyValue(-1));
    if (simple_power || llvm::all_of(call->args(), llvm::IsaPred<llvm::Constant>)) {
      call->addFnAttr(llvm::Attribute::get(function.getContext(), cpu::detail::kFoldableCallAttribute));
    }
  }
}

/// State belongs to the host, so a mutable variable becomes a reference to the host's where there is a name to bind
/// it by. Any other stays defined, and the backend refuses a kernel that reaches it. So does a static local: the two
/// compilers may disagree on whether it has a guard.
void LeaveStateToHost(llvm::Module& module) {
  for (llvm::GlobalVariable& variable : llvm::make_early_inc_range(module.globals())) {
    const llvm::StringRef name = variable.getName();
    if (name.starts_with("llvm.")) {
      variable.eraseFromParent();  // Constructors among them: the host runs those.
    } else if (variable.isDeclarationForLinker() || variable.hasLocalLinkage() || variable.isThreadLocal()) {
      continue;
    } else if (variable.isConstant() && !variable.isInterposable()) {
      variable.addAttribute(cpu::detail::kHostHasItAttribute);
    } else if (!name.starts_with("_ZZ") && !name.starts_with("_ZGV")) {
      variable.setInitializer(nullptr);
      variable.setLinkage(llvm::GlobalValue::ExternalLinkage);
      variable.setComdat(nullptr);
    }
  }
  for (llvm::Function& function : module) {
    if (function.isDeclarationForLinker() || function.hasLocalLinkage()) continue;
    function.addFnAttr(cpu::detail::kHostHasItAttribute);
    if (!function.isInterposable()) continue;
    function.deleteBody();  // The linker may have chosen another.
    function.setComdat(nullptr);
  }
}

Kernel Extract(const llvm::Module& whole, const std::string& image_symbol, const std::string& entry_name) {
  llvm::LLVMContext context;
  const std::unique_ptr<llvm::Module> module = cpu::detail::CopyModule(whole, context);
  for (llvm::GlobalValue& value : module->global_values()) {
    if (auto* object = llvm::dyn_cast<llvm::GlobalObject>(&value)) object->setComdat(nullptr);
    if (!value.isDeclarationForLinker() && !value.hasLocalLinkage())
      value.setLinkage(llvm::GlobalValue::InternalLinkage);
  }
  module->getComdatSymbolTable().clear();
  llvm::Function* entry = module->getFunction(entry_name);
  entry->setName(cpu::detail::kEntryName);
  entry->setLinkage(llvm::GlobalValue::ExternalLinkage);
  entry->removeFnAttr(cpu::detail::kHostHasItAttribute);
  llvm::ModuleAnalysisManager unused;
  llvm::GlobalDCEPass().run(*module, unused);

  Kernel kernel{image_symbol, {}, {}};
  if (auto* lock = llvm::StructType::getTypeByName(context, "struct.omp_lock_t")) {
    kernel.openmp_lock_bytes = module->getDataLayout().getTypeAllocSize(lock);
  }
  for (llvm::Function& function : *module) {
    if (!function.isDeclaration()) MarkFoldableMath(function);
    const bool has_labels =
        llvm::any_of(function, [](const llvm::BasicBlock& block) { return block.hasAddressTaken(); });
    const bool may_escape =
        function.hasFnAttribute(cpu::detail::kHostHasItAttribute) && (function.hasAddressTaken() || has_labels);
    if (may_escape || (function.isDeclarationForLinker() && !function.isIntrinsic())) {
      kernel.host_symbols.push_back({llvm::GlobalValue::dropLLVMManglingEscape(function.getName()).str(), true});
    }
  }
  for (const llvm::GlobalVariable& variable : module->globals()) {
    if (variable.isThreadLocal()) continue;
    if (variable.isDeclarationForLinker() || variable.hasAttribute(cpu::detail::kHostHasItAttribute)) {
      kernel.host_symbols.push_back({llvm::GlobalValue::dropLLVMManglingEscape(variable.getName()).str(), false});
    }
  }
  llvm::raw_string_ostream out(kernel.bitcode);
  llvm::WriteBitcodeToFile(*module, out);
  return kernel;
}

}  // namespace

llvm::Expected<std::vector<Kernel>> ExtractKernels(const std::string& bitcode_path) {
  llvm::LLVMContext context;
  llvm::SMDiagnostic diagnostic;
  const std::unique_ptr<llvm::Module> module = llvm::parseIRFile(bitcode_path, diagnostic, context);
  if (!module) return llvm::createStringError("Clang's output is unreadable: " + diagnostic.getMessage());

  std::map<std::string, std::string> entry_by_image;
  for (const llvm::GlobalVariable& variable : module->globals()) {
    if (variable.getSection() != "hotforge_kernels") continue;
    const auto member = [&](unsigned i) {
      return llvm::dyn_cast<llvm::GlobalValue>(variable.getInitializer()->getOperand(i));
    };
    if (member(0) == nullptr) {
      return llvm::createStringError("a kernel is a member function; build this file with hotforge-c++ instead");
    }
    const std::string name = "the kernel '" + llvm::demangle(member(0)->getName()) + "'";
    if (member(0)->hasLocalLinkage()) {
      return llvm::createStringError(name + " is static or in an unnamed namespace; give it external linkage");
    }
    if (member(0)->isDeclaration())
      return llvm::createStringError(name + " has no body in this file; mark it where it is defined");
    entry_by_image.emplace(member(2)->getName(), member(1)->getName());
  }
  if (entry_by_image.empty())
    return llvm::createStringError("it marks no kernel; write HOTFORGE_KERNEL(Function); after one");

  // The file's path would make the same code look different.
  module->setModuleIdentifier("");
  module->setSourceFileName("");
  module->setModuleInlineAsm("");
  LeaveStateToHost(*module);
  std::vector<Kernel> kernels;
  kernels.reserve(entry_by_image.size());
  for (const auto& [image, entry] : entry_by_image) kernels.push_back(Extract(*module, image, entry));
  return kernels;
}

}  // namespace hotforge::embed
