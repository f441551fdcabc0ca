#include "loader.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstring>
#include <hotforge/detail/base/never_freed.hpp>
#include <hotforge/detail/host/fork_safe_mutex.hpp>
#include <map>
#include <new>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "arena.hpp"
#include "debug/debuggers.hpp"
#include "debug/perf.hpp"
#include "exchange/names.hpp"
#include "host/helpers.hpp"
#include "host/markers.hpp"
#include "nongnu_unwinder.hpp"
#include "unwinders.hpp"

namespace hotforge::cpu::detail {
namespace {

using hotforge::detail::Locked;

/// An image that is never unloaded. It is immutable.
struct PermanentImage {
  explicit PermanentImage(MappedImage image) : mapped(std::move(image)), unwinding(mapped.unlisted_frames) {}

  MappedImage mapped;
  UnwindRegistration unwinding;
};

/// All that the process's loads share. It is never destroyed, and any thread may use it while holding `mutex`.
struct LoaderState {
  static LoaderState& Get() {
    static LoaderState& state = *hotforge::detail::NeverFreed(new LoaderState());
    return state;
  }

  // It also covers the lists of the unwinders and of gdb, so that a fork never finds those half changed. Nothing that
  // could call `dlsym` runs under it.
  hotforge::detail::Mutex& mutex = hotforge::detail::ForkSafeMutex<LoaderState>();
  // Both are found by content, so that a kernel's specializations share them however many there are.
  std::map<PlainConstant, const void*> constants ABSL_GUARDED_BY(mutex);
  std::map<std::string, std::vector<const PermanentImage*>> images ABSL_GUARDED_BY(mutex);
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

/// Returns where the image starts. An earlier load of the same code will do if its imports still have the same
/// addresses.
absl::StatusOr<const char*> LoadPermanently(const Image& image, Resolver resolve) {
  LoaderState& state = LoaderState::Get();
  absl::StatusOr<MappedImage> mapped = Map(image, resolve);
  if (!mapped.ok()) return mapped.status();
  const std::string contents = Encode(image);
  const Locked lock(state.mutex);
  std::vector<const PermanentImage*>& earlier = state.images[contents];
  for (const PermanentImage* loaded : earlier) {
    if (loaded->mapped.imports == mapped->imports) return loaded->mapped.start;
  }
  return earlier.emplace_back(new PermanentImage(*std::move(mapped)))->mapped.start;
}

/// Fails if code with these imports starts its threads with LLVM's OpenMP runtime while the host uses another. The two
/// would not know each other's threads, so that `omp_get_thread_num` would always say 0.
absl::Status CheckOneOpenMpRuntime(std::span<const std::pair<std::string, const void*>> imports) {
  const auto is_openmp = [](const auto& import) { return import.first.starts_with("__kmpc_"); };
  if (std::ranges::none_of(imports, is_openmp)) return absl::OkStatus();
  // LLVM's runtime has both of these functions, and GCC's has only the second.
  Dl_info of_llvm{};
  Dl_info of_host{};
  const bool found = dladdr(dlsym(RTLD_DEFAULT, "__kmpc_barrier"), &of_llvm) != 0 &&
                     dladdr(dlsym(RTLD_DEFAULT, "GOMP_parallel"), &of_host) != 0;
  if (!found || of_llvm.dli_fbase == of_host.dli_fbase) return absl::OkStatus();
  return absl::FailedPreconditionError(std::string("the code uses the OpenMP runtime ") + of_llvm.dli_fname +
                                       ", but the program uses " + of_host.dli_fname +
                                       "; link the first ahead of the second, so that it serves both");
}

/// One specialization's code. Destroying it unloads the code, and any thread may do that.
class Code final : public LoadedCode {
 public:
  explicit Code(MappedImage mapped) : pages_(std::move(mapped.pages)) {
    mapped_bytes = pages_.size();
    const Locked lock(LoaderState::Get().mutex);
    if (!mapped.object.empty()) gdb_ = std::make_unique<GdbRegistration>(std::move(mapped.object));
    unwinding_.emplace(mapped.unlisted_frames);
  }
  Code(const Code&) = delete;
  Code& operator=(const Code&) = delete;

  ~Code() override {
    const Locked lock(LoaderState::Get().mutex);
    if (pages_.is_in_arena()) FlushNongnuUnwinder();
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
  constexpr std::size_t kMostImages = 2048;  // Each takes a page and a mapping or two.
  LoaderState& state = LoaderState::Get();
  const Locked lock(state.mutex);
  return state.images.size() < kMostImages;
}

void PrepareToLoad() {
  // These two set their fork handlers before any cache can be in the middle of a build.
  LoaderState::Get();
  hotforge::detail::ForkSafeMutex<MarkerFinder>();
  OpenArena();
  FindUnwinders();
  FindNongnuUnwinder();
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
  if (compiled.permanent_image) {
    const absl::StatusOr<const char*> start = LoadPermanently(*compiled.permanent_image, resolve_any);
    if (!start.ok()) return start.status();
    for (const auto& [name, offset] : compiled.permanent_image->exports) permanent.emplace(name, *start + offset);
  }

  const Image& image = compiled.image;
  absl::StatusOr<MappedImage> mapped = Map(image, resolve_any);
  if (!mapped.ok()) return mapped.status();
  // Code from the drivers calls the very functions that the host does.
  if (compiled.host_symbols.empty()) {
    if (absl::Status status = CheckOneOpenMpRuntime(mapped->imports); !status.ok()) return status;
  }
  const auto adapter = image.exports.find(kAdapterName);
  if (adapter == image.exports.end()) return absl::DataLossError("the code has no adapter");
  char* const start = mapped->start;
  if (options.register_with_perf) {
    NameForPerf({mapped->pages.data(), mapped->pages.size()}, spec.ToString());
    DumpForPerf(start + image.text, compiled.lines, spec.ToString());
  }
  auto code = std::make_unique<Code>(*std::move(mapped));
  code->adapter = reinterpret_cast<void (*)()>(start + adapter->second);
  code->ir = std::move(compiled.ir);
  code->assembly = std::move(compiled.assembly);
  code->not_folded = std::move(compiled.not_folded);
  code->warning = std::move(compiled.warning);
  return code;
}

}  // namespace hotforge::cpu::detail
