#include "snapshot.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "exchange/math_names.hpp"
#include "exchange/object_records.hpp"
#include "library_calls.hpp"
#include "member_names.hpp"
#include "relocatable_code.hpp"

namespace hotforge::plugin {
namespace {

using llvm::GlobalValue;

/// Builds the module that becomes the snapshot. `llvm::CloneModule` would copy all of the debug information, and leave
/// labels pointing into the original. It is a local variable of one run of the plugin.
class Copier final : public llvm::ValueMaterializer {
 public:
  explicit Copier(const llvm::Module& host) : host_(host), copy_("", host.getContext()) {
    copy_.setSourceFileName("");
    copy_.setDataLayout(host.getDataLayout());
    copy_.setTargetTriple(host.getTargetTriple());
  }

  /// Declares what stands for a global value or a label. The mapper calls it the first time that it meets one.
  llvm::Value* materialize(llvm::Value* value) override {
    if (llvm::isa<llvm::BlockAddress>(value)) {
      return new llvm::GlobalVariable(copy_, llvm::Type::getInt8Ty(copy_.getContext()), false,
                                      GlobalValue::ExternalLinkage, nullptr, "label" + llvm::Twine(kSuffix));
    }
    const auto* original = llvm::dyn_cast<GlobalValue>(value);
    if (original == nullptr) return nullptr;
    GlobalValue* declared = Declare(*original);
    declared->setName(GlobalValue::dropLLVMManglingEscape(original->getName()) +
                      (original->hasLocalLinkage() ? llvm::Twine(kSuffix) : ""));
    declared->setUnnamedAddr(original->getUnnamedAddr());
    if (original->hasExternalWeakLinkage()) declared->setLinkage(GlobalValue::ExternalWeakLinkage);
    return declared;
  }

  void Define(const llvm::GlobalObject& original) {
    if (const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(&original)) {
      llvm::cast<llvm::GlobalVariable>(Map(variable))->setInitializer(Map(variable->getInitializer()));
    } else {
      CopyBody(llvm::cast<llvm::Function>(original), *llvm::cast<llvm::Function>(Map(&original)));
    }
  }

  Snapshot Finish(const Selection& selection) {
    llvm::SmallVector<std::pair<const llvm::Constant*, llvm::WeakTrackingVH>> mentioned;
    for (const auto& [object, kept] : selection.definitions) {
      mentioned.emplace_back(object, Map(object));
      for (const llvm::Constant* reference : kept.references) mentioned.emplace_back(reference, Map(reference));
    }
    llvm::DenseMap<const llvm::Value*, const llvm::Value*> accessors;
    for (llvm::GlobalVariable& variable : copy_.globals()) {
      if (variable.isThreadLocal()) accessors[&variable] = &UseAccessor(variable);
    }
    if (llvm::none_of(host_, [](const llvm::Function& function) { return function.hasPersonalityFn(); })) {
      LetExceptionsPass();
    }
    NoteReadersOfThread();
    KeepOnlyLineTables();

    llvm::DenseMap<const llvm::Value*, std::uint32_t> positions;
    for (const GlobalValue& value : llvm::concat<const GlobalValue>(copy_.globals(), copy_.functions())) {
      positions.try_emplace(&value, positions.size());
    }
    Snapshot snapshot;
    for (const auto& [original, stand_in] : mentioned) {
      const llvm::Value* accessor = accessors.lookup(stand_in);
      snapshot.positions[original] = positions.at(accessor != nullptr ? accessor : stand_in);
    }
    Write(snapshot.bitcode);
    return snapshot;
  }

 private:
  static constexpr std::string_view kSuffix = cpu::detail::kPrivateSuffix;
  /// With this flag the copy shares the original's metadata, which it never changes.
  static constexpr llvm::RemapFlags kFlags = llvm::RF_NoModuleLevelChanges;

  llvm::Constant* Map(const llvm::Constant* constant) { return mapper_.mapConstant(*constant); }

  GlobalValue* Declare(const GlobalValue& original) {
    if (auto* type = llvm::dyn_cast<llvm::FunctionType>(original.getValueType())) {
      auto* declared = llvm::Function::Create(type, GlobalValue::ExternalLinkage, "", copy_);
      if (const auto* function = llvm::dyn_cast<llvm::Function>(&original)) {
        declared->setAttributes(function->getAttributes());
        declared->setAlignment(function->getAlign());
        declared->setCallingConv(function->getCallingConv());
      } else if (const auto* aliasee = llvm::dyn_cast_or_null<llvm::Function>(original.getAliaseeObject())) {
        declared->setCallingConv(aliasee->getCallingConv());
      }
      return declared;
    }
    auto* declared =
        new llvm::GlobalVariable(copy_, original.getValueType(), false, GlobalValue::ExternalLinkage, nullptr, "",
                                 nullptr, original.getThreadLocalMode(), original.getAddressSpace());
    if (const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(&original)) {
      declared->setConstant(variable->isConstant());
      declared->setAlignment(variable->getAlign());
    }
    return declared;
  }

  void CopyBody(const llvm::Function& original, llvm::Function& copy) {
    if (original.hasPersonalityFn()) copy.setPersonalityFn(Map(original.getPersonalityFn()));
    copy.setSubprogram(original.getSubprogram());
    for (const llvm::Argument& argument : original.args()) values_[&argument] = copy.getArg(argument.getArgNo());
    for (const llvm::BasicBlock& block : original) values_[&block] = llvm::CloneBasicBlock(&block, values_, "", &copy);
    for (llvm::Instruction& instruction : llvm::instructions(copy)) {
      instruction.dropDbgRecords();
      // These lead to the original's functions, or to its full debug information.
      for (const char* kind : {"callees", "heapallocsite", "DIAssignID", "pcsections"}) {
        instruction.setMetadata(kind, nullptr);
      }
      mapper_.remapInstruction(instruction);
    }
    NameLibraryFunctions(original);
    for (const llvm::BasicBlock& block : original) {
      if (!llvm::isa<llvm::IndirectBrInst>(block.getTerminator())) continue;
      llvm::SmallVector<Label> labels;
      for (const llvm::BasicBlock* destination : llvm::successors(&block)) {
        if (const llvm::BlockAddress* address = llvm::BlockAddress::lookup(destination)) {
          labels.emplace_back(Map(address), llvm::cast<llvm::BasicBlock>(values_[destination]));
        }
      }
      JumpByComparing(*llvm::cast<llvm::IndirectBrInst>(values_[block.getTerminator()]), labels);
    }
    DropBuildTimeCalls(copy);
  }

  /// Two binaries may each have their own `exp`, so each call of an intrinsic says which function it stands for.
  void NameLibraryFunctions(const llvm::Function& original) {
    for (const llvm::Instruction& instruction : llvm::instructions(original)) {
      if (!llvm::isa<llvm::IntrinsicInst>(instruction) || !instruction.getType()->isFloatingPointTy()) continue;
      const llvm::Function* function = host_.getFunction(LibraryFunctionFor(instruction));
      if (function == nullptr) continue;
      llvm::cast<llvm::Instruction>(values_[&instruction])
          ->setMetadata(cpu::detail::kLibraryFunctionMetadata,
                        llvm::MDNode::get(copy_.getContext(), llvm::ConstantAsMetadata::get(Map(function))));
    }
  }

  /// Clang says that C code, and C++ without exceptions, never unwinds. An exception or a thread's cancellation passes
  /// through it all the same, so compiled code must keep its callers' handlers and its unwind tables.
  void LetExceptionsPass() {
    for (const llvm::Function& original : host_) {
      auto* function = llvm::cast_or_null<llvm::Function>(values_.lookup(&original));
      if (function == nullptr || original.isDeclaration()) continue;
      function->removeFnAttr(llvm::Attribute::NoUnwind);
      for (llvm::Instruction& instruction : llvm::instructions(*function)) {
        auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
        if (call != nullptr && !call->isInlineAsm()) call->removeFnAttr(llvm::Attribute::NoUnwind);
      }
    }
  }

  /// LLVM has inferred that a function which only takes a thread-local's address reads no memory. Callers in other
  /// files do not know that, and call the function afresh each time, so compiled code must too.
  void NoteReadersOfThread() {
    llvm::SetVector<const llvm::Value*> reached;
    for (const llvm::GlobalVariable& variable : host_.globals()) {
      if (variable.isThreadLocal()) reached.insert(&variable);
    }
    for (std::size_t i = 0; i < reached.size(); ++i) {
      for (const llvm::User* user : reached[i]->users()) {
        const auto* instruction = llvm::dyn_cast<llvm::Instruction>(user);
        reached.insert(instruction != nullptr ? instruction->getFunction() : user);
      }
      if (auto* function = llvm::dyn_cast_or_null<llvm::Function>(values_.lookup(reached[i]))) {
        function->setMemoryEffects(function->getMemoryEffects() | ReadsThread());
      }
    }
  }

  void KeepOnlyLineTables() {
    for (llvm::DICompileUnit* unit : host_.debug_compile_units()) {
      copy_.getOrInsertNamedMetadata("llvm.dbg.cu")->addOperand(unit);
    }
    if (copy_.debug_compile_units().empty()) return;
    llvm::stripNonLineTableDebugInfo(copy_);
    MemberNames members(host_);
    // Without columns, most instructions have the same place as the one before, which takes far less room.
    for (llvm::Function& function : copy_) {
      for (llvm::Instruction& instruction : llvm::instructions(function)) {
        members.Name(instruction);
        const llvm::DILocation* place = instruction.getDebugLoc();
        if (place == nullptr) continue;
        instruction.setDebugLoc(
            llvm::DILocation::get(copy_.getContext(), place->getLine(), 0, place->getScope(), place->getInlinedAt()));
      }
    }
  }

  /// `llvm::WriteBitcodeToFile` would add a table of symbols, which only linkers read.
  void Write(llvm::SmallVectorImpl<char>& bitcode) const {
    llvm::BitcodeWriter writer(bitcode);
    writer.writeModule(copy_);
    writer.writeStrtab();
  }

  const llvm::Module& host_;
  llvm::Module copy_;
  llvm::ValueToValueMapTy values_;
  llvm::ValueMapper mapper_{values_, kFlags, nullptr, this};
};

}  // namespace

Snapshot TakeSnapshot(const llvm::Module& module, const Selection& selection) {
  Copier copier(module);
  for (const auto& [object, kept] : selection.definitions) copier.Define(*object);
  return copier.Finish(selection);
}

}  // namespace hotforge::plugin
