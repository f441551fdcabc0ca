#include "loader.hpp"

#include <pthread.h>

#include <algorithm>
#include <cstring>
#include <hotforge/detail/base/mutex.hpp>
#include <hotforge/detail/base/never_freed.hpp>
#include <map>
#include <new>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "debuggers.hpp"
#include "helpers.hpp"
#include "names.hpp"
#include "perf.hpp"
#include "symbols.hpp"
#include "unwinders.hpp"

namespace hotforge::cpu::detail {
namespace {

using hotforge::detail::Locked;

/// A linked object that is never unloaded. It is immutable.
struct PermanentObject {
  explicit PermanentObject(Linked object) : linked(std::move(object)), unwinding(linked.frames) {}

  Linked linked;
  UnwindRegistration unwinding;
};

/// All that the process's loads share. It is never destroyed, and any thread may use it while holding `mutex`.
struct LoaderState {
  static LoaderState& Get() {
    static LoaderState& state = *[] {
      pthread_atfork([]() ABSL_NO_THREAD_SAFETY_ANALYSIS { Get().mutex.Lock(); },
                     []() ABSL_NO_THREAD_SAFETY_ANALYSIS { Get().mutex.Unlock(); },
                     []() ABSL_NO_THREAD_SAFETY_ANALYSIS { Get().mutex.ResetInChild(); });
      return hotforge::detail::NeverFreed(new LoaderState());
    }();
    return state;
  }

  // It also covers the lists of the unwinders and of gdb, so that a fork never finds those half changed. Nothing that
  // could call `dlsym` runs under it.
  hotforge::detail::Mutex mutex;
  // Both are found by content, so that a kernel's specializations share them however many there are.
  std::map<PlainConstant, const void*> constants ABSL_GUARDED_BY(mutex);
  std::map<std::string, std::vector<const PermanentObject*>> objects ABSL_GUARDED_BY(mutex);
};

const void* LoadPermanently(const PlainConstant& constant) {
  LoaderState& state = LoaderState::Get();
  const Locked lock(state.mutex);
  auto& [key, address] = *state.constants.try_emplace(constant).first;
  const std::string& bytes = key.bytes;
  if (address == nullptr) {
    address = std::memcpy(operator new(bytes.size(), std::align_val_t{constant.alignment}), bytes.data(), bytes.size());
  }
  return address;
}

/// An earlier load of the same bytes will do if its imports still have the same addresses.
absl::StatusOr<const Linked*> LoadPermanently(const std::string& object, Resolver resolve) {
  LoaderState& state = LoaderState::Get();
  absl::StatusOr<Linked> linked = Link(object, resolve);
  if (!linked.ok()) return linked.status();
  std::ranges::sort(linked->imports);
  const Locked lock(state.mutex);
  std::vector<const PermanentObject*>& earlier = state.objects[object];
  for (const PermanentObject* loaded : earlier) {
    if (loaded->linked.imports == linked->imports) return &loaded->linked;
  }
  return &earlier.emplace_back(new PermanentObject(*std::move(linked)))->linked;
}

/// One specialization's code. Destroying it unloads the code, and any thread may do that.
class Code final : public LoadedCode {
 public:
  Code(Linked linked, std::string object, bool for_gdb) : pages_(std::move(linked.pages)) {
    mapped_bytes = pages_.size();
    const Locked lock(LoaderState::Get().mutex);
    if (for_gdb) gdb_ = std::make_unique<GdbRegistration>(std::move(object), linked.section_addresses);
    unwinding_.emplace(linked.frames);
  }
  Code(const Code&) = delete;
  Code& operator=(const Code&) = delete;

  ~Code() override {
    const Locked lock(LoaderState::Get().mutex);
    unwinding_.reset();
    gdb_.reset();
  }

 private:
  CodePages pages_;
  std::unique_ptr<GdbRegistration> gdb_;
  std::optional<UnwindRegistration> unwinding_;
};

}  // namespace

bool HasRoomForPermanentCode() {
  constexpr std::size_t kMostObjects = 2048;  // Each takes a page and a mapping or two.
  LoaderState& state = LoaderState::Get();
  const Locked lock(state.mutex);
  return state.objects.size() < kMostObjects;
}

void PrepareToLoad() {
  LoaderState::Get();  // This sets its fork handlers before any cache can be in the middle of a build.
  FindUnwinders();
  FindCommonHelpers();
}

absl::StatusOr<std::unique_ptr<LoadedCode>> Load(Compiled& compiled, const Specialization& spec, const Options& options,
                                                 Resolver resolve) {
  std::map<std::string, const void*, std::less<>> permanent;
  const auto resolve_any = [&](std::string_view name) {
    const auto found = permanent.find(name);
    return found != permanent.end() ? found->second : resolve(name);
  };
  for (const PlainConstant& constant : compiled.permanent_constants)
    permanent[constant.name] = LoadPermanently(constant);
  if (!compiled.permanent_object.empty()) {
    const absl::StatusOr<const Linked*> shared = LoadPermanently(compiled.permanent_object, resolve_any);
    if (!shared.ok()) return shared.status();
    permanent.insert((*shared)->exports.begin(), (*shared)->exports.end());
  }

  absl::StatusOr<Linked> linked = Link(compiled.object, resolve_any);
  if (!linked.ok()) return linked.status();
  // Code from the drivers calls the very functions that the host does.
  if (compiled.host_symbols.empty()) {
    if (absl::Status status = CheckOneOpenMpRuntime(linked->imports); !status.ok()) return status;
  }
  const auto entry = linked->exports.find(kEntryName);
  if (entry == linked->exports.end()) return absl::DataLossError("the object has no entry function");
  void* const address = entry->second;
  if (options.register_with_perf) {
    NameForPerf({linked->pages.data(), linked->pages.size()}, spec.ToString());
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    DumpForPerf(reinterpret_cast<const char*>(linked->section_addresses[".text"]), compiled.lines, spec.ToString());
  }
  auto code = std::make_unique<Code>(*std::move(linked), std::move(compiled.object), options.register_with_gdb);
  code->entry = reinterpret_cast<void (*)()>(address);
  code->ir = std::move(compiled.ir);
  code->assembly = std::move(compiled.assembly);
  code->not_folded = std::move(compiled.not_folded);
  code->warning = std::move(compiled.warning);
  return code;
}

}  // namespace hotforge::cpu::detail
