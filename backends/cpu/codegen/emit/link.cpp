#include "link.hpp"

#include <llvm/Config/llvm-config.h>
#include <llvm/ExecutionEngine/JITLink/JITLink.h>
#include <llvm/Object/ELF.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <memory>

#include "exchange/symbol_name.hpp"

// JITLink links the object as if it were at one made-up address, and every import at another. Those two are then taken
// out of the words that hold them, which leaves an Image.
namespace hotforge::cpu::detail {
namespace {

namespace jitlink = llvm::jitlink;
namespace orc = llvm::orc;
using llvm::operator&;  // NOLINT(misc-unused-using-decls): for MemProt, whose own namespace lacks it in LLVM 19.

// They are far from each other and from 0, so JITLink shortens no reference in a way that would hold only here.
constexpr std::uint64_t kImageAddress = std::uint64_t{1} << 40;
constexpr std::uint64_t kImportAddress = std::uint64_t{1} << 44;

// A host that was built with Clang's UBSan reads the bytes in front of any function that it calls through a pointer.
constexpr std::uint64_t kBytesBeforeCode = 8;

absl::Status Unlinkable(const std::string& why) {
  return absl::InvalidArgumentError("the code cannot be linked: " + why);
}

llvm::StringRef NameOf(const jitlink::Symbol& symbol) {
#if LLVM_VERSION_MAJOR >= 20
  return symbol.hasName() ? *symbol.getName() : llvm::StringRef();
#else
  return symbol.getName();
#endif
}

bool IsLoaded(const jitlink::Section& section) { return section.getMemLifetime() != orc::MemLifetime::NoAlloc; }
std::uint64_t OffsetOf(orc::ExecutorAddr address) { return address.getValue() - kImageAddress; }

/// Tables of addresses, as for exception handlers, are marked writable only so that the linker can fill them in.
absl::Status CheckReadOnly(jitlink::LinkGraph& graph) {
  for (const jitlink::Block* block : graph.blocks()) {
    const jitlink::Section& section = block->getSection();
    const bool writable = (section.getMemProt() & orc::MemProt::Write) != orc::MemProt::None;
    const bool only_addresses = block->getSize() == block->edges_size() * sizeof(void*);
    if (writable && !only_addresses && !section.getName().starts_with(".data.rel.ro")) {
      return Unlinkable("it has writable data in the section " + ReadableName(section.getName()));
    }
  }
  return absl::OkStatus();
}

/// JITLink's own stubs and table entries come last. It makes them in no fixed order, so they are sorted by where they
/// lead. Equal objects then give equal images, which is how permanent ones are shared.
auto PlaceInOrder(const jitlink::Block* block) {
  const auto is_added = [](const jitlink::Block& other) { return other.getSection().getName().starts_with("$"); };
  const jitlink::Block* last = block;
  llvm::StringRef target;
  std::uint64_t address = block->getAddress().getValue();
  while (last != nullptr && is_added(*last) && !last->edges_empty()) {
    const jitlink::Symbol& symbol = last->edges().begin()->getTarget();
    target = NameOf(symbol);
    address = symbol.getAddress().getValue();
    last = symbol.isDefined() ? &symbol.getBlock() : nullptr;
  }
  return std::tuple(is_added(*block) ? block->getSection().getName() : "",
                    last != nullptr ? last->getSection().getOrdinal() : 0, address, target);
}

/// Has JITLink write into an image's bytes. It is a local variable of one link.
class ImageAllocator final : public jitlink::JITLinkMemoryManager {
 public:
  explicit ImageAllocator(Image& image) : image_(image) {}

  void allocate(const jitlink::JITLinkDylib* /*dylib*/, jitlink::LinkGraph& graph, OnAllocatedFunction done) override {
    std::vector<jitlink::Block*> blocks;
    llvm::copy_if(graph.blocks(), std::back_inserter(blocks),
                  [](const auto* block) { return IsLoaded(block->getSection()); });
    std::ranges::sort(blocks, {}, PlaceInOrder);
    orc::ExecutorAddr end(kImageAddress + kBytesBeforeCode);
    for (jitlink::Block* block : blocks) {
      block->setAddress(jitlink::alignToBlock(end, *block));
      end = block->getRange().End;
      image_.alignment = std::max(image_.alignment, block->getAlignment());
    }
    image_.bytes.resize(OffsetOf(end));
    for (jitlink::Block* block : blocks) {
      if (block->isZeroFill()) continue;
      char* place = image_.bytes.data() + OffsetOf(block->getAddress());
      llvm::copy(block->getContent(), place);
      block->setMutableContent({place, block->getSize()});
    }
    done(std::make_unique<Allocation>());
  }

  void deallocate(std::vector<FinalizedAlloc> /*allocations*/, OnDeallocatedFunction done) override {
    done(llvm::Error::success());
  }

 private:
  /// JITLink needs this handle, which has nothing to do.
  struct Allocation final : InFlightAlloc {
    void abandon(OnAbandonedFunction done) override { done(llvm::Error::success()); }
    void finalize(OnFinalizedFunction done) override { done(FinalizedAlloc()); }
  };

  Image& image_;
};

/// Makes the Image of one object. It is a local variable of `Link`.
class ImageWriter {
 public:
  void PlaceImports(jitlink::LinkGraph& graph) {
    for (jitlink::Symbol* symbol : llvm::to_vector(graph.external_symbols())) {
      if (NameOf(*symbol) == "_GLOBAL_OFFSET_TABLE_") continue;
      imports_[NameOf(*symbol).str()] = {NameOf(*symbol).str(), symbol->isWeaklyReferenced(), {}};
      graph.makeAbsolute(*symbol, orc::ExecutorAddr(kImportAddress));
    }
  }

  /// Call it once JITLink has filled in every reference.
  llvm::Error Describe(jitlink::LinkGraph& graph) {
    for (const jitlink::Section& section : graph.sections()) {
      const jitlink::SectionRange range(section);
      if (range.empty() || !IsLoaded(section)) continue;
      sections_[section.getName().str()] = OffsetOf(range.getStart());
      for (const jitlink::Block* block : section.blocks()) {
        if (llvm::Error error = ListAddresses(graph, *block)) return error;
        if (section.getName() == ".eh_frame") ListFrame(*block);
      }
    }
    for (const jitlink::Symbol* symbol : graph.defined_symbols()) {
      if (symbol->getScope() != jitlink::Scope::Local)
        image_.exports.emplace(NameOf(*symbol), OffsetOf(symbol->getAddress()));
    }
    image_.text = sections_.contains(".text") ? sections_[".text"] : 0;
    for (Image::Import& import : llvm::make_second_range(imports_)) {
      llvm::sort(import.words);
      image_.imports.push_back(std::move(import));
    }
    llvm::sort(image_.own_addresses);
    std::ranges::sort(image_.frames, {}, &Image::Frame::record);
    return llvm::Error::success();
  }

  /// gdb takes each section's address from its header.
  void AddObjectForGdb(std::string_view object) {
    image_.object = object;
    const auto file = llvm::cantFail(llvm::object::ELF64LEFile::create(image_.object));
    for (const auto& header : llvm::cantFail(file.sections())) {
      const auto placed = sections_.find(llvm::cantFail(file.getSectionName(header)).str());
      if (placed == sections_.end()) continue;
      const std::ptrdiff_t word = reinterpret_cast<const char*>(&header.sh_addr) - image_.object.data();
      std::memcpy(image_.object.data() + word, &placed->second, sizeof placed->second);
      image_.section_addresses.push_back(static_cast<std::uint64_t>(word));
    }
  }

  Image& image() { return image_; }

 private:
  llvm::Error ListAddresses(const jitlink::LinkGraph& graph, const jitlink::Block& block) {
    for (const jitlink::Edge& edge : block.edges()) {
      const std::uint64_t target = edge.getTarget().getAddress().getValue();
      const bool is_import = target == kImportAddress;
      const bool is_own = target - kImageAddress <= image_.bytes.size();
      const llvm::StringRef kind = edge.isRelocation() ? graph.getEdgeKindName(edge.getKind()) : "";
      if (kind == "Pointer64") {
        if (!is_import && !is_own) continue;
        const std::uint64_t offset = OffsetOf(block.getFixupAddress(edge));
        (is_import ? imports_[NameOf(edge.getTarget()).str()].words : image_.own_addresses).push_back(offset);
        const std::uint64_t rest =
            (is_import ? 0 : target - kImageAddress) + static_cast<std::uint64_t>(edge.getAddend());
        std::memcpy(image_.bytes.data() + offset, &rest, sizeof rest);
      } else if (!kind.empty() && (is_import || (is_own && kind.starts_with("MoveWide")))) {
        return llvm::createStringError("it refers to " + ReadableName(NameOf(edge.getTarget())) +
                                       " in a way that is not position-independent");
      }
    }
    return llvm::Error::success();
  }

  /// Each block of `.eh_frame` is one record. One that describes a function has a word other than zero after its
  /// length, and then that function's address.
  void ListFrame(const jitlink::Block& block) {
    constexpr std::size_t kFunctionOffset = 8;
    if (block.getSize() <= kFunctionOffset || std::memcmp(block.getContent().data() + 4, "\0\0\0", 4) == 0) return;
    for (const jitlink::Edge& edge : block.edges()) {
      if (edge.getOffset() != kFunctionOffset) continue;
      image_.frames.push_back({OffsetOf(block.getAddress()),
                               OffsetOf(edge.getTarget().getAddress()) + static_cast<std::uint64_t>(edge.getAddend())});
    }
  }

  Image image_;
  std::map<std::string, Image::Import> imports_;
  std::map<std::string, std::uint64_t> sections_;
};

/// Answers JITLink's requests during one link. Every answer comes at once, so the link ends before it returns.
class LinkContext final : public jitlink::JITLinkContext {
 public:
  LinkContext(ImageAllocator& allocator, ImageWriter& writer, absl::Status& status)
      : JITLinkContext(nullptr), allocator_(allocator), writer_(writer), status_(status) {}

  jitlink::JITLinkMemoryManager& getMemoryManager() override { return allocator_; }
  void notifyFailed(llvm::Error error) override { status_.Update(Unlinkable(llvm::toString(std::move(error)))); }
  llvm::Error notifyResolved(jitlink::LinkGraph& /*graph*/) override { return llvm::Error::success(); }
  void notifyFinalized(jitlink::JITLinkMemoryManager::FinalizedAlloc /*allocation*/) override {}

  /// Every import has its address already.
  void lookup(const LookupMap& symbols, std::unique_ptr<jitlink::JITLinkAsyncLookupContinuation> next) override {
    if (!symbols.empty()) return next->run(llvm::createStringError("the linker added a symbol that is undefined"));
    next->run(jitlink::AsyncLookupResult());
  }

  llvm::Error modifyPassConfig(jitlink::LinkGraph& /*graph*/, jitlink::PassConfiguration& passes) override {
    passes.PostFixupPasses.emplace_back([this](jitlink::LinkGraph& graph) { return writer_.Describe(graph); });
    return llvm::Error::success();
  }

 private:
  ImageAllocator& allocator_;
  ImageWriter& writer_;
  absl::Status& status_;
};

}  // namespace

absl::StatusOr<Image> Link(const std::string& object, bool for_gdb) {
#if LLVM_VERSION_MAJOR >= 20
  auto graph = jitlink::createLinkGraphFromObject({object, "code"}, std::make_shared<orc::SymbolStringPool>());
#else
  auto graph = jitlink::createLinkGraphFromObject({object, "code"});
#endif
  if (!graph) return Unlinkable(llvm::toString(graph.takeError()));
  absl::Status status = CheckReadOnly(**graph);
  if (!status.ok()) return status;

  ImageWriter writer;
  writer.PlaceImports(**graph);
  ImageAllocator allocator(writer.image());
  jitlink::link(std::move(*graph), std::make_unique<LinkContext>(allocator, writer, status));
  if (!status.ok()) return status;
  if (for_gdb) writer.AddObjectForGdb(object);
  return std::move(writer.image());
}

}  // namespace hotforge::cpu::detail
