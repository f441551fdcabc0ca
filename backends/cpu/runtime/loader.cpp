#include "loader.hpp"

#include <llvm/Config/llvm-config.h>
#include <llvm/ExecutionEngine/JITLink/JITLink.h>
#include <llvm/ExecutionEngine/Orc/Core.h>
#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>
#include <llvm/Support/Process.h>
#include <pthread.h>
#if LLVM_VERSION_MAJOR >= 21
#include <llvm/ExecutionEngine/Orc/SelfExecutorProcessControl.h>
#endif

#include <hotforge/detail/base/mutex.hpp>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "debuggers.hpp"
#include "names.hpp"
#include "symbol_name.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" void __register_frame(void* frames);
extern "C" void __deregister_frame(void* frames);
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace hotforge::cpu::detail {
namespace {

namespace jitlink = llvm::jitlink;
namespace orc = llvm::orc;
using hotforge::detail::Locked;
using hotforge::detail::Mutex;
// NOLINTBEGIN(misc-unused-using-decls): for MemProt, whose own namespace lacks them in LLVM 19.
using llvm::operator|;
using llvm::operator&;
// NOLINTEND(misc-unused-using-decls)

/// Held across every load and unload, which take microseconds, so that a fork never finds ORC's locks taken.
Mutex& LoadLock() {
  static Mutex& mutex = *[] {
    pthread_atfork([]() ABSL_NO_THREAD_SAFETY_ANALYSIS { LoadLock().Lock(); },
                   []() ABSL_NO_THREAD_SAFETY_ANALYSIS { LoadLock().Unlock(); },
                   []() ABSL_NO_THREAD_SAFETY_ANALYSIS { LoadLock().ResetInChild(); });
    return new Mutex();
  }();
  return mutex;
}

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

/// Where the latest object went.
struct Placement {
  std::map<std::string, std::uint64_t> sections;
  std::uint64_t begin = UINT64_MAX;
  std::uint64_t end = 0;
};

/// Puts code, constants and address tables on the same read-only pages. A small kernel then takes one page, and
/// neighbours merge into one mapping, of which Linux allows only 65,530.
class OneSegment : public orc::ObjectLinkingLayer::Plugin {
 public:
  explicit OneSegment(Placement& placement) : placement_(placement) {}

  void modifyPassConfig(orc::MaterializationResponsibility& /*unused*/, jitlink::LinkGraph& /*graph*/,
                        jitlink::PassConfiguration& passes) override {
    passes.PostPrunePasses.emplace_back([](jitlink::LinkGraph& graph) {
      for (jitlink::Section& section : graph.sections()) section.setMemProt(orc::MemProt::Read | orc::MemProt::Exec);
      return llvm::Error::success();
    });
    passes.PostFixupPasses.emplace_back([this](jitlink::LinkGraph& graph) {
      for (const jitlink::Section& section : graph.sections()) {
        const jitlink::SectionRange range(section);
        if (range.empty() || section.getMemLifetime() == orc::MemLifetime::NoAlloc) continue;
        placement_.sections[section.getName().str()] = range.getStart().getValue();
        placement_.begin = std::min(placement_.begin, range.getStart().getValue());
        placement_.end = std::max(placement_.end, range.getEnd().getValue());
      }
      return llvm::Error::success();
    });
  }

  llvm::Error notifyFailed(orc::MaterializationResponsibility& /*unused*/) override { return llvm::Error::success(); }
  llvm::Error notifyRemovingResources(orc::JITDylib& /*unused*/, orc::ResourceKey /*key*/) override {
    return llvm::Error::success();
  }
  void notifyTransferringResources(orc::JITDylib& /*unused*/, orc::ResourceKey /*to*/,
                                   orc::ResourceKey /*from*/) override {}

 private:
  Placement& placement_;
};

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

/// Bound here and not in the dylib, so that each object can have its own meaning for a name.
absl::Status BindImports(jitlink::LinkGraph& graph, const Loader::Resolver& resolve) {
  std::string undefined;
  for (jitlink::Symbol* symbol : llvm::to_vector(graph.external_symbols())) {
    if (NameOf(*symbol) == "_GLOBAL_OFFSET_TABLE_") continue;
    const void* address = resolve(NameOf(*symbol));
    if (address == nullptr && !symbol->isWeaklyReferenced()) undefined += ", " + ReadableName(NameOf(*symbol));
    graph.makeAbsolute(*symbol, orc::ExecutorAddr::fromPtr(address));
  }
  if (undefined.empty()) return absl::OkStatus();
  return absl::NotFoundError("undefined symbol " + undefined.substr(2) +
                             "; link it into the program, or name it in cpu::Options::imports");
}

/// One dylib holds all code, since a dylib each costs ten times a kernel's own page.
class OrcLoader final : public Loader, public std::enable_shared_from_this<OrcLoader> {
 public:
  OrcLoader(std::unique_ptr<orc::ExecutorProcessControl> process, const Options& options)
      : session_(std::move(process)),
        layer_(session_),
        dylib_(session_.createBareJITDylib("hotforge")),
        for_gdb_(options.register_with_gdb),
        for_perf_(options.register_with_perf) {
    layer_.addPlugin(std::make_unique<OneSegment>(placement_));
    session_.setErrorReporter([this](llvm::Error error) { errors_ += llvm::toString(std::move(error)) + "; "; });
  }

  ~OrcLoader() override { llvm::consumeError(session_.endSession()); }

  absl::StatusOr<std::unique_ptr<LoadedCode>> Load(std::string_view object, const Specialization& spec,
                                                   const Resolver& resolve) override {
    auto code = std::make_unique<Code>(shared_from_this());
    std::string aligned(object);  // The parser reads headers in place.
    const Locked lock(LoadLock());
#if LLVM_VERSION_MAJOR >= 20
    auto graph = jitlink::createLinkGraphFromObject({aligned, "code"}, session_.getSymbolStringPool());
#else
    auto graph = jitlink::createLinkGraphFromObject({aligned, "code"});
#endif
    if (!graph) return Unloadable(llvm::toString(graph.takeError()));
    absl::Status status = CheckReadOnly(**graph);
    if (status.ok()) status = BindImports(**graph, resolve);
    if (status.ok()) status = Link(std::move(*graph), *code);
    if (!status.ok()) return status;

    if (const auto frames = placement_.sections.find(".eh_frame"); frames != placement_.sections.end()) {
      code->frames = orc::ExecutorAddr(frames->second).toPtr<void*>();
      __register_frame(code->frames);
    }
    if (for_gdb_) code->gdb = std::make_unique<GdbRegistration>(std::move(aligned), placement_.sections);
    if (for_perf_) RegisterWithPerf(placement_.begin, placement_.end - placement_.begin, spec.ToString());
    return code;
  }

 private:
  struct Code final : LoadedCode {
    explicit Code(std::shared_ptr<OrcLoader> owner) : loader(std::move(owner)) {}
    Code(const Code&) = delete;
    Code& operator=(const Code&) = delete;

    ~Code() override {
      const Locked lock(LoadLock());
      gdb.reset();
      if (frames != nullptr) __deregister_frame(frames);
      if (tracker) llvm::consumeError(std::exchange(tracker, nullptr)->remove());
    }

    std::shared_ptr<OrcLoader> loader;
    orc::ResourceTrackerSP tracker;
    void* frames = nullptr;
    std::unique_ptr<GdbRegistration> gdb;
  };

  absl::Status Link(std::unique_ptr<jitlink::LinkGraph> graph, Code& code) {
    // Names of unloaded code stay in the pool until it is swept.
    if (++loads_ % kLoadsPerSweep == 0) session_.getSymbolStringPool()->clearDeadEntries();
    const orc::SymbolStringPtr name = session_.intern(std::to_string(loads_));
    for (jitlink::Symbol* symbol : graph->defined_symbols()) {
      if (NameOf(*symbol) != llvm::StringRef(kEntryName)) {
        symbol->setLinkage(jitlink::Linkage::Strong);
        symbol->setScope(jitlink::Scope::Local);
        continue;
      }
#if LLVM_VERSION_MAJOR >= 20
      symbol->setName(name);
#else
      symbol->setName(*name);
#endif
    }
    placement_ = {};
    errors_.clear();
    code.tracker = dylib_.createResourceTracker();
    if (llvm::Error error = layer_.add(code.tracker, std::move(graph)))
      return Unloadable(llvm::toString(std::move(error)));
    auto entry = session_.lookup({&dylib_}, name);
    if (!entry) {
      const std::string why = errors_ + llvm::toString(entry.takeError());
      return llvm::StringRef(why).contains("allocate memory") ? absl::ResourceExhaustedError(why) : Unloadable(why);
    }
    code.entry = entry->getAddress().toPtr<void (*)()>();
    code.mapped_bytes = llvm::alignTo(placement_.end - placement_.begin, llvm::sys::Process::getPageSizeEstimate());
    return absl::OkStatus();
  }

  static constexpr std::uint64_t kLoadsPerSweep = 1024;

  // All used under the load lock.
  Placement placement_;
  std::string errors_;
  std::uint64_t loads_ = 0;
  orc::ExecutionSession session_;
  orc::ObjectLinkingLayer layer_;
  orc::JITDylib& dylib_;
  const bool for_gdb_;
  const bool for_perf_;
};

}  // namespace

absl::StatusOr<std::shared_ptr<Loader>> Loader::Create(const Options& options) {
  LoadLock();  // Sets its fork handlers before any cache can be mid-build.
  auto process = orc::SelfExecutorProcessControl::Create(nullptr, std::make_unique<orc::InPlaceTaskDispatcher>());
  if (!process) return absl::InternalError("LLVM cannot load code here: " + llvm::toString(process.takeError()));
  return std::make_shared<OrcLoader>(std::move(*process), options);
}

}  // namespace hotforge::cpu::detail
