#include "write_records.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Operator.h>
#include <llvm/Support/BLAKE3.h>
#include <llvm/Support/Compression.h>
#include <llvm/Support/DJB.h>
#include <llvm/TargetParser/Triple.h>

#include <cstring>

#include "copyable.hpp"
#include "driver_release.hpp"
#include "exchange/object_records.hpp"
#include "inline_sources.hpp"
#include "library_calls.hpp"
#include "stand_ins.hpp"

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

/// Digests what can make two files' copies of one inline function round differently.
std::uint32_t DigestOfFlags(const llvm::Function& function) {
  if (!IsInline(function)) return 0;
  unsigned seen = 0;
  for (const llvm::Instruction& instruction : llvm::instructions(function)) {
    if (!llvm::isa<llvm::FPMathOperator>(instruction)) continue;
    const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
    const bool may_fuse = call != nullptr && call->getIntrinsicID() == llvm::Intrinsic::fmuladd;
    seen |=
        (may_fuse ? 1U : 0U) | (instruction.hasAllowContract() ? 2U : 0U) | (instruction.hasAllowReassoc() ? 4U : 0U);
  }
  return llvm::djbHash(function.getFnAttribute("target-features").getValueAsString(), seen + 1);
}

/// Writes one module's records. It is a local variable of one run of the plugin.
class RecordWriter {
 public:
  RecordWriter(llvm::Module& module, const Selection& selection, const Snapshot& snapshot)
      : module_(module), selection_(selection), snapshot_(snapshot) {}

  void Write() {
    for (llvm::Function* function : selection_.marked_only) WriteMarker(*function, nullptr);
    if (selection_.definitions.empty()) return;
    GlobalVariable* const bitcode = WriteModuleRecord();
    for (const auto& [object, kept] : selection_.definitions) {
      const std::size_t words = kHeaderWords + kReferenceWords * kept.references.size();
      records_[object] =
          NewData(llvm::ArrayType::get(word_type_, words), kept.inside_comdat ? object->getComdat() : nullptr);
    }
    for (const auto& [object, kept] : selection_.definitions) {
      auto* function = llvm::dyn_cast<llvm::Function>(object);
      GlobalVariable* const record = records_[object];
      words_ = {};
      AddDistance(*record, bitcode);
      AddWord(snapshot_.positions.at(object));
      AddWord(function != nullptr ? function->getInstructionCount() : 0);
      AddWord(function != nullptr ? DigestOfSource(*function) << 1 | (UsesFloatingPointEnvironment(*function) ? 1 : 0)
                                  : 0);
      function != nullptr ? AddWord(DigestOfFlags(*function)) : AddOwnAddress(*record, *object);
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
    data->setCodeModel(llvm::CodeModel::Small);
    GlobalVariable::SanitizerMetadata sanitizers;
    sanitizers.NoAddress = sanitizers.NoHWAddress = true;
    data->setSanitizerMetadata(sanitizers);
    return data;
  }

  GlobalVariable* WriteModuleRecord() {
    const llvm::ArrayRef<std::uint8_t> bitcode = llvm::arrayRefFromStringRef(snapshot_.bitcode);
    llvm::SmallVector<std::uint8_t> bytes;
    llvm::compression::zstd::compress(bitcode, bytes);
    ModuleRecord record{{},
                        static_cast<std::uint32_t>(bytes.size()),
                        static_cast<std::uint32_t>(bitcode.size()),
                        IsForLto(module_) ? 1U : 0U};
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
    Constant* const distance =
        record != nullptr ? Distance(&function, record)
                          : llvm::ConstantInt::getSigned(word_type_, -static_cast<int>(ObstacleToCopying(function)));
    function.setPrefixData(llvm::ConstantStruct::getAnon(
        {llvm::ConstantDataArray::getString(module_.getContext(), bytes, false), distance}, true));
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
    llvm::GlobalValue* const value = StandInFor(*llvm::cast<llvm::GlobalValue>(reference));
    const bool is_function = value->getValueType()->isFunctionTy();
    const bool direct = IsNearby(*value) && (!is_function || can_refer_to_linkers_tables_ || NeedsAlias(*value));
    AddWord(position | (direct ? 0U : ReferenceRecord::kIndirect) | (is_function ? ReferenceRecord::kFunction : 0U));
    // If the linker drops a private function with its group, nothing outside the group may mention it.
    llvm::Comdat* const comdat = value->hasLocalLinkage() ? value->getComdat() : nullptr;
    AddDistance(record, direct ? OwnAddressOf(*value) : PointerTo(value, comdat));
    const auto kept = selection_.definitions.find(llvm::dyn_cast<llvm::GlobalObject>(value));
    const bool has_default = kept != selection_.definitions.end() && kept->second.is_default;
    has_default ? AddDistance(record, records_[kept->first]) : AddWord(0);
  }

  llvm::GlobalValue* StandInFor(llvm::GlobalValue& value) {
    llvm::GlobalValue*& stand_in = stand_ins_[&value];
    if (stand_in != nullptr) return stand_in;
    if (value.isThreadLocal()) return stand_in = AddAccessor(value);
    return stand_in = DependsOnItsCaller(value) ? AddForwarder(llvm::cast<llvm::Function>(value)) : &value;
  }

  void AddOwnAddress(GlobalVariable& record, llvm::GlobalObject& variable) {
    if (variable.isDSOLocal() || IsInline(variable)) return AddWord(0);
    AddDistance(record, llvm::GlobalAlias::create(GlobalVariable::PrivateLinkage, "hotforge.own", &variable));
  }

  /// Says whether the linker is sure to put this very definition within 2 GiB of the records.
  [[nodiscard]] bool IsNearby(const llvm::GlobalValue& value) const {
    return value.isStrongDefinitionForLinker() && value.isDSOLocal() && !llvm::isa<llvm::GlobalIFunc>(value) &&
           module_.getCodeModel().value_or(llvm::CodeModel::Small) == llvm::CodeModel::Small;
  }

  /// With -fno-semantic-interposition a library uses its own definition of a nearby value, while the linker still lets
  /// another binary replace the name.
  [[nodiscard]] bool NeedsAlias(const llvm::GlobalValue& value) const {
    return module_.getPICLevel() != llvm::PICLevel::NotPIC && module_.getPIELevel() == llvm::PIELevel::Default &&
           !value.isImplicitDSOLocal();
  }

  /// Returns a nearby value's address, in a form to which every assembler and linker can give the distance.
  Constant* OwnAddressOf(llvm::GlobalValue& value) {
    // LLVM would write `function@PLT - record`, which GNU's assembler rejects.
    if (value.getValueType()->isFunctionTy() && value.hasGlobalUnnamedAddr()) {
      value.setUnnamedAddr(llvm::GlobalValue::UnnamedAddr::Local);
    }
    if (!NeedsAlias(value)) return &value;
    // The alias is one byte off, since link-time optimization would put the name in the place of an exact one.
    llvm::Type* const byte = llvm::Type::getInt8Ty(module_.getContext());
    const auto moved = [&](Constant* address, int bytes) {
      return ConstantExpr::getInBoundsGetElementPtr(byte, address, llvm::ConstantInt::getSigned(word_type_, bytes));
    };
    return moved(
        llvm::GlobalAlias::create(byte, 0, GlobalVariable::PrivateLinkage, "hotforge.own", moved(&value, 1), &module_),
        -1);
  }

  /// For a global value, the code generator may leave this pointer out, and refer to the linker's own table instead.
  GlobalVariable* PointerTo(Constant* target, llvm::Comdat* comdat) {
    GlobalVariable*& pointer = pointers_[target];
    if (pointer != nullptr) return pointer;
    pointer = NewData(target->getType(), comdat);
    pointer->setInitializer(target);
    if (can_refer_to_linkers_tables_) pointer->setUnnamedAddr(GlobalVariable::UnnamedAddr::Global);
    // Metadata keeps it from being merged with an equal constant of the host's, which would then be left out too.
    pointer->setMetadata("hotforge", llvm::MDNode::get(module_.getContext(), {}));
    return pointer;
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
  // On Arm, LLVM writes the distance to a function as PLT32, and to an entry of the linker's table as GOTPCREL32.
  // GNU's linkers know neither relocation.
  const bool can_refer_to_linkers_tables_ = llvm::Triple(module_.getTargetTriple()).isX86();
  llvm::DenseMap<const llvm::GlobalObject*, GlobalVariable*> records_;
  llvm::DenseMap<const Constant*, GlobalVariable*> pointers_;
  llvm::DenseMap<const llvm::GlobalValue*, llvm::GlobalValue*> stand_ins_;
  llvm::SmallVector<Constant*> words_;  // These belong to the record that is being written.
  std::size_t section_count_ = 0;
};

}  // namespace

void WriteRecords(llvm::Module& module, const Selection& selection, const Snapshot& snapshot) {
  RecordWriter(module, selection, snapshot).Write();
}

}  // namespace hotforge::plugin
