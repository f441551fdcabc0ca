#include "linker.hpp"

#include <llvm/Config/llvm-config.h>
#include <llvm/ExecutionEngine/JITLink/JITLink.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "symbol_name.hpp"

namespace hotforge::cpu::detail {
namespace {

namespace jitlink = llvm::jitlink;
namespace orc = llvm::orc;
// NOLINTBEGIN(misc-unused-using-decls): for MemProt, whose own namespace lacks them in LLVM 19.
using llvm::operator|;
using llvm::operator&;
// NOLINTEND(misc-unused-using-decls)

absl::Status Unloadable(const std::string& why) {
  return absl::InvalidArgumentError("the code cannot be loaded: " + why);
}

llvm::StringRef NameOf(const jitlink::Symbol& symbol) {
#if LLVM_VERSION_MAJOR >= 20
  return symbol.hasName() ? *symbol.getName() : llvm::StringRef();
#else
  return symbol.getName();
#endif
}

/// Tables of addresses, as for exception handlers, are marked writable only so that the linker can fill them in.
absl::Status CheckReadOnly(jitlink::LinkGraph& graph) {
  for (const jitlink::Block* block : graph.blocks()) {
    const jitlink::Section& section = block->getSection();
    const bool writable = (section.getMemProt() & orc::MemProt::Write) != orc::MemProt::None;
    const bool only_addresses = block->getSize() == block->edges_size() * sizeof(void*);
    if (writable && !only_addresses && !section.getName().starts_with(".data.rel.ro")) {
      return Unloadable("it has writable data in the section " + ReadableName(section.getName()));
    }
  }
  return absl::OkStatus();
}

absl::Status BindImports(jitlink::LinkGraph& graph, Resolver resolve, Linked& linked) {
  std::string undefined;
  for (jitlink::Symbol* symbol : llvm::to_vector(graph.external_symbols())) {
    if (NameOf(*symbol) == "_GLOBAL_OFFSET_TABLE_") continue;
    const void* address = resolve(NameOf(*symbol));
    if (address == nullptr && !symbol->isWeaklyReferenced()) undefined += ", " + ReadableName(NameOf(*symbol));
    linked.imports.emplace_back(NameOf(*symbol), address);
    graph.makeAbsolute(*symbol, orc::ExecutorAddr::fromPtr(address));
  }
  if (undefined.empty()) return absl::OkStatus();
  return absl::NotFoundError("undefined symbol " + undefined.substr(2) +
                             "; link it into the program, or name it in cpu::Options::imports");
}

/// Each block of this section is one record. One that describes a function has a word other than zero after its length,
/// and then that function's address.
void ListFrames(const jitlink::Section& section, std::vector<FrameRecord>& frames) {
  constexpr std::size_t kFunctionOffset = 8;
  for (const jitlink::Block* block : section.blocks()) {
    if (block->getSize() <= kFunctionOffset || std::memcmp(block->getContent().data() + 4, "\0\0\0", 4) == 0) continue;
    for (const jitlink::Edge& edge : block->edges()) {
      if (edge.getOffset() != kFunctionOffset) continue;
      frames.push_back(
          {block->getAddress().toPtr<void*>(), edge.getTarget().getAddress().toPtr<char*>() + edge.getAddend()});
    }
  }
  std::ranges::sort(frames, std::less<>(), &FrameRecord::record);
}

void NotePlaces(jitlink::LinkGraph& graph, Linked& linked) {
  for (const jitlink::Section& section : graph.sections()) {
    const jitlink::SectionRange range(section);
    if (range.empty() || section.getMemLifetime() == orc::MemLifetime::NoAlloc) continue;
    linked.section_addresses[section.getName().str()] = range.getStart().getValue();
    if (section.getName() == ".eh_frame") ListFrames(section, linked.frames);
  }
  for (const jitlink::Symbol* symbol : graph.defined_symbols()) {
    if (symbol->getScope() != jitlink::Scope::Local)
      linked.exports.emplace(NameOf(*symbol), symbol->getAddress().toPtr<void*>());
  }
}

/// Gives JITLink one object's pages. It leaves protecting and unmapping them to their owner. It is a local variable of
/// one link.
class PageAllocator final : public jitlink::JITLinkMemoryManager {
 public:
  PageAllocator(CodePages& pages, absl::Status& status) : pages_(pages), status_(status) {}

  void allocate(const jitlink::JITLinkDylib* /*dylib*/, jitlink::LinkGraph& graph, OnAllocatedFunction done) override {
    for (jitlink::Section& section : graph.sections()) section.setMemProt(orc::MemProt::Read | orc::MemProt::Exec);
    jitlink::BasicLayout layout(graph);
    for (auto& [group, segment] : layout.segments()) {  // There is one, since all sections now have the same rights.
      const std::size_t room = llvm::alignTo(kBytesBeforeCode, segment.Alignment);
      absl::StatusOr<CodePages> pages = CodePages::Map(segment.ContentSize + segment.ZeroFillSize + room);
      status_.Update(pages.status());
      if (!pages.ok()) return done(llvm::createStringError("no memory"));
      pages_ = *std::move(pages);
      segment.Addr = orc::ExecutorAddr(llvm::alignAddr(pages_.data() + kBytesBeforeCode, segment.Alignment));
      segment.WorkingMem = segment.Addr.toPtr<char*>();
    }
    if (llvm::Error error = layout.apply()) return done(std::move(error));
    done(std::make_unique<Allocation>());
  }

  void deallocate(std::vector<FinalizedAlloc> /*allocations*/, OnDeallocatedFunction done) override {
    done(llvm::Error::success());
  }

 private:
  // A host that was built with Clang's UBSan reads the bytes in front of any function that it calls through a pointer.
  static constexpr std::size_t kBytesBeforeCode = 8;

  /// JITLink needs this handle, which has nothing to do.
  struct Allocation final : InFlightAlloc {
    void abandon(OnAbandonedFunction done) override { done(llvm::Error::success()); }
    void finalize(OnFinalizedFunction done) override { done(FinalizedAlloc()); }
  };

  CodePages& pages_;
  absl::Status& status_;
};

/// Answers JITLink's requests during one link. Every answer comes at once, so the link ends before it returns.
class LinkContext final : public jitlink::JITLinkContext {
 public:
  LinkContext(PageAllocator& allocator, Linked& linked, absl::Status& status)
      : JITLinkContext(nullptr), allocator_(allocator), linked_(linked), status_(status) {}

  jitlink::JITLinkMemoryManager& getMemoryManager() override { return allocator_; }
  void notifyFailed(llvm::Error error) override { status_.Update(Unloadable(llvm::toString(std::move(error)))); }
  void notifyFinalized(jitlink::JITLinkMemoryManager::FinalizedAlloc /*allocation*/) override {}

  /// Every import has been bound already.
  void lookup(const LookupMap& symbols, std::unique_ptr<jitlink::JITLinkAsyncLookupContinuation> next) override {
    if (!symbols.empty()) return next->run(llvm::createStringError("the linker added a symbol that is undefined"));
    next->run(jitlink::AsyncLookupResult());
  }

  llvm::Error notifyResolved(jitlink::LinkGraph& graph) override {
    NotePlaces(graph, linked_);
    return llvm::Error::success();
  }

 private:
  PageAllocator& allocator_;
  Linked& linked_;
  absl::Status& status_;
};

}  // namespace

absl::StatusOr<Linked> Link(std::string_view object, Resolver resolve) {
  const std::string aligned(object);  // The parser reads headers in place.
#if LLVM_VERSION_MAJOR >= 20
  auto graph = jitlink::createLinkGraphFromObject({aligned, "code"}, std::make_shared<orc::SymbolStringPool>());
#else
  auto graph = jitlink::createLinkGraphFromObject({aligned, "code"});
#endif
  if (!graph) return Unloadable(llvm::toString(graph.takeError()));
  Linked linked;
  absl::Status status = CheckReadOnly(**graph);
  if (status.ok()) status = BindImports(**graph, resolve, linked);
  if (!status.ok()) return status;

  PageAllocator allocator(linked.pages, status);
  jitlink::link(std::move(*graph), std::make_unique<LinkContext>(allocator, linked, status));
  if (status.ok()) status = linked.pages.MakeExecutable();
  if (!status.ok()) return status;
  return linked;
}

}  // namespace hotforge::cpu::detail
