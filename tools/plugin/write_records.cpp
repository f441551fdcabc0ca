#include "write_records.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Support/BLAKE3.h>
#include <llvm/Support/Compression.h>

#include <cstring>

#include "driver_release.hpp"
#include "object_records.hpp"

namespace hotforge::plugin {
namespace {

using cpu::detail::DefinitionRecord;
using cpu::detail::Marker;
using cpu::detail::ModuleRecord;
using cpu::detail::ReferenceRecord;
using llvm::Constant;
using llvm::ConstantExpr;
using llvm::GlobalVariable;

constexpr std::size_t kHeaderWords = sizeof(DefinitionRecord) / 4;
constexpr std::size_t kReferenceWords = sizeof(ReferenceRecord) / 4;

/// Writes one module's records. It is a local variable of one run of the plugin.
class RecordWriter {
 public:
  RecordWriter(llvm::Module& module, const Selection& selection, const Snapshot& snapshot)
      : module_(module), selection_(selection), snapshot_(snapshot) {}

  void Write() {
    GlobalVariable* const bitcode = WriteModuleRecord();
    for (const auto& [object, kept] : selection_) {
      const std::size_t words = kHeaderWords + kReferenceWords * kept.references.size();
      records_[object] =
          NewData(llvm::ArrayType::get(word_type_, words), kept.inside_comdat ? object->getComdat() : nullptr);
    }
    for (const auto& [object, kept] : selection_) {
      auto* function = llvm::dyn_cast<llvm::Function>(object);
      GlobalVariable* const record = records_[object];
      words_ = {};
      AddDistance(*record, bitcode);
      AddWord(snapshot_.positions.at(object));
      AddWord(function != nullptr ? function->getInstructionCount() : 0);
      AddWord(kept.references.size());
      for (Constant* reference : kept.references) AddReference(*record, reference);
      record->setInitializer(llvm::ConstantArray::get(llvm::cast<llvm::ArrayType>(record->getValueType()), words_));
      if (kept.has_marker) WriteMarker(*function, record);
    }
  }

 private:
  /// Each piece has a section of its own, so that `--gc-sections` drops it with the last function that leads to it.
  /// `setSection` would stop ThinLTO from importing that function into other files.
  GlobalVariable* NewData(llvm::Type* type, llvm::Comdat* comdat = nullptr) {
    auto* data = new GlobalVariable(module_, type, true, GlobalVariable::PrivateLinkage, nullptr, "hotforge");
    const std::string number = std::to_string(section_count_++);
    data->addAttribute("rodata-section", ".rodata.hotforge." + number);
    data->addAttribute("relro-section", ".data.rel.ro.hotforge." + number);
    data->setAlignment(llvm::Align(type->isPointerTy() ? 8 : 4));
    data->setComdat(comdat);
    GlobalVariable::SanitizerMetadata sanitizers;
    sanitizers.NoAddress = sanitizers.NoHWAddress = true;
    data->setSanitizerMetadata(sanitizers);
    return data;
  }

  GlobalVariable* WriteModuleRecord() {
    const llvm::ArrayRef<std::uint8_t> bitcode = llvm::arrayRefFromStringRef(snapshot_.bitcode);
    llvm::SmallVector<std::uint8_t> bytes;
    llvm::compression::zstd::compress(bitcode, bytes);
    ModuleRecord record{{}, static_cast<std::uint32_t>(bytes.size()), static_cast<std::uint32_t>(bitcode.size())};
    llvm::copy(llvm::BLAKE3::hash(bitcode), record.digest.begin());
    const auto* start = reinterpret_cast<const std::uint8_t*>(&record);
    bytes.insert(bytes.begin(), start, start + sizeof record);
    Constant* const contents = llvm::ConstantDataArray::get(module_.getContext(), bytes);
    GlobalVariable* const data = NewData(contents->getType());
    data->setInitializer(contents);
    // It stays apart from the program's own constants, whose pages it would otherwise spread out.
    data->addAttribute("rodata-section", ".hotforge");
    return data;
  }

  void WriteMarker(llvm::Function& function, GlobalVariable* record) {
    Marker marker{cpu::detail::kMarkerMagic, static_cast<std::uint8_t>(BytesAfterMarker(function).value_or(0)), {}, 0};
    std::memcpy(marker.release.data(), HOTFORGE_DRIVER_RELEASE, marker.release.size());
    // The code generator aligns the start of the prefix, and not the code.
    std::string bytes(llvm::offsetToAlignment(sizeof marker, function.getAlign().valueOrOne()), '\0');
    bytes.append(reinterpret_cast<const char*>(&marker), offsetof(Marker, definition));
    function.setPrefixData(llvm::ConstantStruct::getAnon(
        {llvm::ConstantDataArray::getString(module_.getContext(), bytes, false), Distance(&function, record)}, true));
  }

  void AddReference(GlobalVariable& record, Constant* reference) {
    const std::uint32_t position = snapshot_.positions.at(reference) << ReferenceRecord::kFlagBits;
    if (auto* label = llvm::dyn_cast<llvm::BlockAddress>(reference)) {
      llvm::Function& function = *label->getFunction();
      AddWord(position | ReferenceRecord::kIndirect | ReferenceRecord::kLabel);
      AddDistance(record, PointerTo(label, function.getComdat()));
      AddDistance(record, PointerTo(FirstLabelOf(function), function.getComdat()));
      return;
    }
    auto* value = llvm::cast<llvm::GlobalValue>(reference);
    if (value->isThreadLocal()) value = AccessorOf(*value);
    const bool direct = IsNearby(*value);
    AddWord(position | (direct ? 0U : ReferenceRecord::kIndirect) |
            (value->getValueType()->isFunctionTy() ? ReferenceRecord::kFunction : 0U));
    AddDistance(record, direct ? value : PointerTo(value, nullptr));
    const auto kept = selection_.find(llvm::dyn_cast<llvm::GlobalObject>(value));
    kept != selection_.end() && kept->second.is_definitive ? AddDistance(record, records_[kept->first]) : AddWord(0);
  }

  /// Says whether the linker is sure to put this very definition within 2 GiB of the records.
  [[nodiscard]] bool IsNearby(const llvm::GlobalValue& value) const {
    return value.isStrongDefinitionForLinker() && value.isDSOLocal() && !llvm::isa<llvm::GlobalIFunc>(value) &&
           module_.getCodeModel().value_or(llvm::CodeModel::Small) == llvm::CodeModel::Small;
  }

  /// For a global value, the code generator leaves this pointer out, and refers to the linker's own table instead.
  GlobalVariable* PointerTo(Constant* target, llvm::Comdat* comdat) {
    GlobalVariable*& pointer = pointers_[target];
    if (pointer != nullptr) return pointer;
    pointer = NewData(target->getType(), comdat);
    pointer->setInitializer(target);
    pointer->setUnnamedAddr(GlobalVariable::UnnamedAddr::Global);
    // Metadata keeps it from being merged with an equal constant of the host's, which would then be left out too.
    pointer->setMetadata("hotforge", llvm::MDNode::get(module_.getContext(), {}));
    return pointer;
  }

  llvm::Function* AccessorOf(llvm::GlobalValue& variable) {
    llvm::Function*& accessor = accessors_[&variable];
    if (accessor != nullptr) return accessor;
    accessor = llvm::Function::createWithDefaultAttr(llvm::FunctionType::get(variable.getType(), false),
                                                     llvm::Function::InternalLinkage, 0,
                                                     variable.getName() + ".address", &module_);
    accessor->setDoesNotThrow();
    if (variable.hasLocalLinkage()) accessor->setComdat(variable.getComdat());
    llvm::IRBuilder<> builder(llvm::BasicBlock::Create(module_.getContext(), "", accessor));
    builder.CreateRet(builder.CreateThreadLocalAddress(&variable));
    return accessor;
  }

  Constant* Distance(Constant* from, Constant* to) const {
    llvm::Type* const wide = llvm::Type::getInt64Ty(module_.getContext());
    return ConstantExpr::getTrunc(
        ConstantExpr::getSub(ConstantExpr::getPtrToInt(to, wide), ConstantExpr::getPtrToInt(from, wide)), word_type_);
  }

  void AddWord(std::uint64_t number) { words_.push_back(llvm::ConstantInt::get(word_type_, number)); }

  void AddDistance(GlobalVariable& record, Constant* target) {
    Constant* const index = llvm::ConstantInt::get(word_type_, words_.size());
    words_.push_back(Distance(ConstantExpr::getInBoundsGetElementPtr(word_type_, &record, index), target));
  }

  llvm::Module& module_;
  const Selection& selection_;
  const Snapshot& snapshot_;
  llvm::IntegerType* const word_type_ = llvm::Type::getInt32Ty(module_.getContext());
  llvm::DenseMap<const llvm::GlobalObject*, GlobalVariable*> records_;
  llvm::DenseMap<const Constant*, GlobalVariable*> pointers_;
  llvm::DenseMap<const llvm::GlobalValue*, llvm::Function*> accessors_;
  llvm::SmallVector<Constant*> words_;  // These belong to the record that is being written.
  std::size_t section_count_ = 0;
};

}  // namespace

void WriteRecords(llvm::Module& module, const Selection& selection, const Snapshot& snapshot) {
  RecordWriter(module, selection, snapshot).Write();
}

}  // namespace hotforge::plugin
