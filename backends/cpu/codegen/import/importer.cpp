#include "importer.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Support/Compression.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "base/allocators.hpp"
#include "base/cleanup.hpp"
#include "exchange/math_names.hpp"
#include "exchange/object_records.hpp"
#include "promises.hpp"
#include "register_pairs.hpp"

namespace hotforge::cpu::detail {
namespace {

using llvm::GlobalValue;

constexpr llvm::StringRef kBindingMetadata = "hotforge.binding";

/// Declares the functions that have no record: intrinsics, and the C library's that are found by name.
class DeclareByName final : public llvm::ValueMaterializer {
 public:
  explicit DeclareByName(llvm::Module& module) : module_(module) {}

  llvm::Value* materialize(llvm::Value* value) override {
    const auto* function = llvm::dyn_cast<llvm::Function>(value);
    if (function == nullptr) return nullptr;
    return module_.getOrInsertFunction(function->getName(), function->getFunctionType(), function->getAttributes())
        .getCallee();
  }

 private:
  llvm::Module& module_;
};

llvm::GlobalObject* DeclareLike(const llvm::GlobalObject& source, llvm::Module& module) {
  if (const auto* function = llvm::dyn_cast<llvm::Function>(&source)) {
    auto* declared =
        llvm::Function::Create(function->getFunctionType(), GlobalValue::ExternalLinkage, source.getName(), module);
    declared->setAttributes(function->getAttributes());
    declared->setAlignment(function->getAlign());
    declared->setCallingConv(function->getCallingConv());
    declared->setUnnamedAddr(source.getUnnamedAddr());
    return &SplitRegisterPairs(*declared);
  }
  const auto& variable = llvm::cast<llvm::GlobalVariable>(source);
  auto* declared = new llvm::GlobalVariable(module, source.getValueType(), variable.isConstant(),
                                            GlobalValue::ExternalLinkage, nullptr, source.getName(), nullptr,
                                            GlobalValue::NotThreadLocal, source.getAddressSpace());
  declared->setAlignment(variable.getAlign());
  return declared;
}

/// The host's compiler sees the types of accesses in only one unit at a time, and programs that break the aliasing rule
/// rely on that. LLVM lets accesses alias if their types have different roots, so this gives each unit a root of its
/// own.
void KeepTypesWithinUnit(std::uint32_t unit, llvm::LLVMContext& context, llvm::ValueToValueMapTy& values) {
  llvm::MDBuilder builder(context);
  for (const std::string name : {"Simple C++ TBAA", "Simple C/C++ TBAA"}) {
    values.MD()[builder.createTBAARoot(name)].reset(builder.createTBAARoot(name + " of unit " + std::to_string(unit)));
  }
}

/// A function from a file without `-g` must be described too, or the lines of what is inlined into it would be lost.
void DescribeWithoutLines(llvm::Function& function) {
  llvm::DIBuilder builder(*function.getParent());
  llvm::DIFile* file = builder.createFile("<no lines>", "");
  builder.createCompileUnit(llvm::dwarf::DW_LANG_C, file, "hotforge", /*isOptimized=*/true, "", 0, "",
                            llvm::DICompileUnit::LineTablesOnly);
  llvm::DISubprogram* subprogram =
      builder.createFunction(file, llvm::demangle(function.getName()), "", file, 0, builder.createSubroutineType({}), 0,
                             llvm::DINode::FlagArtificial, llvm::DISubprogram::SPFlagDefinition);
  function.setSubprogram(subprogram);
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    instruction.setDebugLoc(llvm::DILocation::get(function.getContext(), 0, 0, subprogram));
  }
  builder.finalize();
}

}  // namespace

Importer::Importer(Workspace& workspace, const HostGraph& graph)
    : workspace_(workspace), graph_(graph), units_(std::make_unique<Units>(graph)) {
  workspace.module->addModuleFlag(llvm::Module::Warning, "Debug Info Version", llvm::DEBUG_METADATA_VERSION);
  workspace.module->addModuleFlag(llvm::Module::Max, "Dwarf Version", 4);
}

llvm::Function* Importer::Copy(std::uint32_t definition) {
  auto* source = llvm::cast_or_null<llvm::Function>(Read(graph_.definitions[definition]));
  if (source == nullptr) return nullptr;
  if (source->hasOptNone() && first_unoptimized_.empty()) first_unoptimized_ = source->getName();
  if (!keep_lines_) llvm::stripDebugInfo(*source);
  llvm::ValueToValueMapTy values;
  DeclareReferences(definition, values);
  DefinePendingConstants();
  KeepTypesWithinUnit(graph_.modules[graph_.definitions[definition].module].unit, workspace_.context, values);

  auto* copy = llvm::Function::Create(source->getFunctionType(), GlobalValue::InternalLinkage,
                                      source->getName() + ".copy", *workspace_.module);
  for (const llvm::Argument& argument : source->args()) values[&argument] = copy->getArg(argument.getArgNo());
  llvm::SmallVector<llvm::ReturnInst*> returns;
  DeclareByName by_name(*workspace_.module);
  llvm::CloneFunctionInto(copy, source, values, llvm::CloneFunctionChangeType::DifferentModule, returns, "", nullptr,
                          nullptr, &by_name);
  copy->setDSOLocal(true);
  if (units_->has_edges()) copy->removeFnAttr(llvm::Attribute::Memory);  // See `NewDeclaration`.
  if (keep_lines_ && copy->getSubprogram() == nullptr) DescribeWithoutLines(*copy);
  return &SplitRegisterPairs(*copy);
}

llvm::Constant* Importer::Declare(const HostGraph::Target& target) {
  using Kind = HostGraph::Target::Kind;
  llvm::Constant* number = llvm::ConstantInt::getSigned(llvm::Type::getInt64Ty(workspace_.context), target.number);
  if (target.kind == Kind::kNumber) return number;
  if (target.kind == Kind::kMathFunction) return &DeclareMath(target);
  if (target.kind == Kind::kLabel) {
    // The function that has the label has been copied if any jump can use it.
    auto* first = llvm::cast_or_null<llvm::Constant>(declarations_[target.symbol][""]);
    return first != nullptr
               ? llvm::ConstantExpr::getGetElementPtr(llvm::Type::getInt8Ty(workspace_.context), first, number)
               : nullptr;
  }
  const auto definition = static_cast<std::uint32_t>(target.number);
  const llvm::GlobalObject* source = Read(graph_.definitions[definition]);
  if (source == nullptr) return nullptr;
  return &DeclarationOf(*source, {0, target.symbol, 0, definition}, graph_.definitions[definition].module,
                        /*stays_apart=*/false);
}

llvm::Function& Importer::DeclareMath(const HostGraph::Target& target) {
  const MathFunction& math = kMathFunctions.at(static_cast<std::size_t>(target.number));
  llvm::Type* const number =
      math.is_float ? llvm::Type::getFloatTy(workspace_.context) : llvm::Type::getDoubleTy(workspace_.context);
  llvm::Module scratch("", workspace_.context);
  llvm::Function& source = *llvm::Function::Create(
      llvm::FunctionType::get(number, llvm::SmallVector<llvm::Type*>(math.arguments, number), false),
      GlobalValue::ExternalLinkage, math.name, scratch);
  source.setDoesNotThrow();
  auto& declared =
      llvm::cast<llvm::Function>(DeclarationOf(source, {0, target.symbol, 0, std::nullopt}, 0, /*stays_apart=*/false));
  if (IsInexactMathName(math.name)) declared.addFnAttr(llvm::Attribute::NoBuiltin);
  return declared;
}

void Importer::DropLines() {
  keep_lines_ = false;
  llvm::StripDebugInfo(*workspace_.module);
}

std::optional<Importer::Binding> Importer::BindingOf(const llvm::GlobalObject& object) const {
  const llvm::MDNode* position = object.getMetadata(kBindingMetadata);
  if (position == nullptr) return std::nullopt;
  return bindings_[llvm::mdconst::extract<llvm::ConstantInt>(position->getOperand(0))->getZExtValue()];
}

bool Importer::MayBeMissing(const llvm::GlobalObject& object) const {
  const std::optional<Binding> binding = BindingOf(object);
  if (!binding) return false;
  llvm::SetVector<std::uint32_t> reached;
  if (binding->definition) reached.insert(*binding->definition);
  for (std::size_t i = 0; i < reached.size(); ++i) {
    for (const HostGraph::Reference& reference : graph_.definitions[reached[i]].references) {
      if (graph_.symbols[reference.symbol] == nullptr) return true;
      if (reference.definition) reached.insert(*reference.definition);
    }
  }
  return graph_.symbols[binding->symbol] == nullptr;
}

std::map<std::string, std::uint32_t> Importer::Finish() {
  for (llvm::GlobalVariable& variable : workspace_.module->globals()) {
    if (variable.hasAvailableExternallyLinkage()) MakeImport(variable);
  }
  RemoveUnreachable(*workspace_.module);
  std::map<std::string, std::uint32_t> imports;
  for (const llvm::GlobalObject& object : workspace_.module->global_objects()) {
    if (const std::optional<Binding> binding = BindingOf(object)) imports.emplace(object.getName(), binding->symbol);
  }
  return imports;
}

void Importer::AddLibrarySymbols(const Image& image, std::map<std::string, std::uint32_t>& symbols) const {
  for (const Image::Import& import : image.imports) {
    const auto listed = symbols_of_functions_.find(import.name);
    if (listed != symbols_of_functions_.end()) symbols.try_emplace(import.name, listed->second);
  }
}

llvm::GlobalObject* Importer::Read(const HostGraph::Definition& definition) {
  Loaded& loaded = loaded_[definition.module];
  llvm::Error error = loaded.module ? llvm::Error::success() : Load(definition.module, loaded);
  if (!error) error = loaded.values[definition.value]->materialize();
  if (!error) return loaded.values[definition.value];
  workspace_.errors += "the bitcode in the program is damaged: " + llvm::toString(std::move(error)) + '\n';
  return nullptr;
}

llvm::Error Importer::Load(std::uint32_t module, Loaded& loaded) {
  const HostGraph::Module& from = graph_.modules[module];
  const std::string fetched = graph_.fetch_module ? graph_.fetch_module(module) : "";
  const auto compressed = llvm::arrayRefFromStringRef(graph_.fetch_module ? fetched : from.compressed);
  if (llvm::Error error = llvm::compression::zstd::decompress(compressed, loaded.bitcode, from.bitcode_bytes)) {
    return error;
  }
  if (llvm::Error error = llvm::getLazyBitcodeModule({llvm::toStringRef(loaded.bitcode), ""}, workspace_.context,
                                                     /*ShouldLazyLoadMetadata=*/true, /*IsImporting=*/true)
                              .moveInto(loaded.module)) {
    return error;
  }
  for (llvm::GlobalVariable& variable : loaded.module->globals()) loaded.values.push_back(&variable);
  for (llvm::Function& function : *loaded.module) loaded.values.push_back(&function);
  return llvm::Error::success();
}

void Importer::DeclareReferences(std::uint32_t number, llvm::ValueToValueMapTy& values) {
  const HostGraph::Definition& definition = graph_.definitions[number];
  for (const HostGraph::Reference& reference : definition.references) {
    const llvm::GlobalObject& source = *loaded_[definition.module].values[reference.value];
    if (source.hasExternalWeakLinkage() && graph_.symbols[reference.symbol] == nullptr) {
      values[&source] = llvm::Constant::getNullValue(source.getType());
      continue;
    }
    const bool stays_apart = reference.definition && units_->MustStayApart(number, *reference.definition);
    llvm::GlobalObject& declared = DeclarationOf(source, reference, definition.module, stays_apart);
    auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(&declared);
    if (variable != nullptr && reference.definition && variable->getValueType() == source.getValueType()) {
      pending_constants_.emplace_back(variable, *reference.definition);
    }
    llvm::Constant* offset = llvm::ConstantInt::getSigned(llvm::Type::getInt64Ty(workspace_.context), reference.offset);
    values[&source] =
        llvm::ConstantExpr::getGetElementPtr(llvm::Type::getInt8Ty(workspace_.context), &declared, offset);
  }
}

/// All names for one mutable variable share a declaration, or LLVM would take them not to overlap. Other names for one
/// address do not. A linker may merge functions whose IR assumes different things, and one constant may start where
/// another ends.
llvm::GlobalObject& Importer::DeclarationOf(const llvm::GlobalObject& source, const HostGraph::Reference& reference,
                                            std::uint32_t module, bool stays_apart) {
  std::string name = MayChange(source, reference) ? "" : source.getName().str();
  if (llvm::isa<llvm::Function>(source)) symbols_of_functions_.try_emplace(name, reference.symbol);
  if (stays_apart) name += " in the host";
  if (llvm::StringRef(name).contains(kPrivateSuffix)) name += " in " + std::to_string(module);
  std::map<std::string, llvm::WeakVH>& by_name = declarations_[reference.symbol];
  llvm::WeakVH& declared = by_name[name];
  if (declared == nullptr) {
    declared = &NewDeclaration(source, reference);
  } else if (auto* function = llvm::dyn_cast<llvm::Function>(declared); function != nullptr && units_->has_edges()) {
    // Each call repeats what its own file declared, so the shared declaration needs only what all files agree on.
    llvm::GlobalObject& other = NewDeclaration(source, reference);
    if (llvm::isa<llvm::Function>(other)) KeepCommonPromises(*function, llvm::cast<llvm::Function>(other));
    other.eraseFromParent();
  }
  for (const auto& [unused, other] : by_name) {
    // Without this, LLVM would fold a comparison of two of these names to false.
    if (other != nullptr && by_name.size() > 1)
      llvm::cast<GlobalValue>(other)->setUnnamedAddr(GlobalValue::UnnamedAddr::Global);
  }
  auto& object = *llvm::cast<llvm::GlobalObject>(declared);
  const bool goes_to_host = stays_apart || IsLibraryAllocator(source);
  Bind(object, {reference.symbol, goes_to_host ? std::nullopt : reference.definition});
  return object;
}

llvm::GlobalObject& Importer::NewDeclaration(const llvm::GlobalObject& source, const HostGraph::Reference& reference) {
  llvm::GlobalObject& declared = *DeclareLike(source, *workspace_.module);
  if (MayChange(source, reference)) llvm::cast<llvm::GlobalVariable>(declared).setConstant(false);
  auto* function = llvm::dyn_cast<llvm::Function>(&declared);
  if (function == nullptr || !units_->has_edges()) return declared;
  // LLVM inferred what memory the function uses from what its own file takes to be constant.
  if (reference.definition && !IsLibraryAllocator(source)) function->removeFnAttr(llvm::Attribute::Memory);
  WithdrawPromises(*function);
  return declared;
}

/// One file may declare a variable `extern const` that another writes.
bool Importer::MayChange(const llvm::GlobalObject& source, const HostGraph::Reference& reference) const {
  const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(&source);
  if (variable == nullptr) return false;
  return !variable->isConstant() ||
         (units_->has_edges() && !reference.definition && !source.getName().contains(kPrivateSuffix));
}

void Importer::Bind(llvm::GlobalObject& object, const Binding& binding) {
  const std::optional<Binding> earlier = BindingOf(object);
  if (earlier && (earlier->definition || !binding.definition)) return;
  llvm::Constant* position = llvm::ConstantInt::get(llvm::Type::getInt64Ty(workspace_.context), bindings_.size());
  object.setMetadata(kBindingMetadata, llvm::MDNode::get(workspace_.context, llvm::ConstantAsMetadata::get(position)));
  bindings_.push_back(binding);
}

void Importer::DefinePendingConstants() {
  DeclareByName by_name(*workspace_.module);
  while (!pending_constants_.empty()) {
    const auto [variable, number] = pending_constants_.back();
    pending_constants_.pop_back();
    if (variable->hasInitializer()) continue;
    // A constant's definition is in the module that mentions it, so that is loaded.
    const HostGraph::Definition& definition = graph_.definitions[number];
    const auto* source = llvm::cast<llvm::GlobalVariable>(loaded_[definition.module].values[definition.value]);
    llvm::ValueToValueMapTy values;
    DeclareReferences(number, values);
    variable->setInitializer(llvm::MapValue(source->getInitializer(), values, llvm::RF_None, nullptr, &by_name));
    variable->setLinkage(GlobalValue::AvailableExternallyLinkage);
  }
}

}  // namespace hotforge::cpu::detail
