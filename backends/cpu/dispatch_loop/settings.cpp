#include "settings.hpp"

#include <absl/strings/numbers.h>
#include <hotforge/loop.h>
#include <unistd.h>

#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <hotforge/detail/host/fork_safe_mutex.hpp>
#include <hotforge/export/table.hpp>

#ifdef HOTFORGE_HAS_STORES
#include <hotforge/store/directory.hpp>
#endif

namespace hotforge::cpu::detail {

LoopCounts loop_counts;
std::atomic<bool> loops_are_enabled{true};

namespace {

/// It is never destroyed, and any thread may use it while holding `mutex`.
struct Settings {
  static Settings& Get() {
    static Settings& settings = *hotforge::detail::NeverFreed(new Settings());
    return settings;
  }

  Settings();

  [[nodiscard]] bool CanChange() const { return !is_used && jit_cache.load() == nullptr; }
  JitOptions& Changed() { return options ? *options : options.emplace(); }
  bool SetStore([[maybe_unused]] const char* directory) {
#ifdef HOTFORGE_HAS_STORES
    Changed().cache.store =
        std::make_shared<DirectoryStore>(directory != nullptr ? directory : DirectoryStore::DefaultDirectory());
#endif
    return options && options->cache.store;
  }

  hotforge::detail::Mutex& mutex = hotforge::detail::ForkSafeMutex<Settings>();
  std::optional<JitOptions> options;
  bool is_used = false;
};

/// A set-user-ID program must take neither its code nor its settings from its caller.
void ReadVariable(const char* name, const char* expected, absl::FunctionRef<bool(const char*)> take) {
  const char* const value = secure_getenv(name);
  if (value != nullptr && *value != '\0' && !take(value))
    WarnOnStderr(std::string(name) + " is '" + value + "', and is ignored; give " + expected);
}

Settings::Settings() {
  const auto read_flag = [](const char* name, bool usual) {
    ReadVariable(name, "1 or 0", [&usual](const char* value) { return absl::SimpleAtob(value, &usual); });
    return usual;
  };
  loops_are_enabled = read_flag("HOTFORGE_LOOPS", true);
  if (read_flag("HOTFORGE_REPORT", false)) std::atexit([] { hotforge_print_report(STDERR_FILENO); });
  if (read_flag("HOTFORGE_PERF", false)) Changed().backend.register_with_perf = true;
  if (read_flag("HOTFORGE_GDB", false)) Changed().backend.register_with_gdb = true;
  ReadVariable("HOTFORGE_STORE", "it only to a Hotforge that has stores",
               [this](const char* value) { return SetStore(value); });
  ReadVariable("HOTFORGE_MAX_BYTES", "a number of bytes, such as 50000000", [this](const char* value) {
    std::size_t bytes = 0;
    return absl::SimpleAtoi(value, &bytes) && (Changed().cache.max_bytes = bytes, true);
  });
}

int Change(absl::FunctionRef<bool(Settings&)> change) {
  const absl::Status status = hotforge::detail::Guarded([&] {
    Settings& settings = Settings::Get();
    const hotforge::detail::Locked lock(settings.mutex);
    return settings.CanChange() && change(settings) ? absl::OkStatus() : absl::FailedPreconditionError("");
  });
  return status.ok() ? 0 : -1;
}

}  // namespace

void PrepareSettings() { Settings::Get(); }

bool MayHaveStore() {
  Settings& settings = Settings::Get();
  const hotforge::detail::Locked lock(settings.mutex);
  return jit_cache.load() != nullptr || (settings.options && settings.options->cache.store);
}

JitCache* CacheForLoops() {
  Settings& settings = Settings::Get();
  std::optional<JitOptions> options;
  bool is_first = false;
  {
    const hotforge::detail::Locked lock(settings.mutex);
    options = settings.options;
    is_first = !std::exchange(settings.is_used, true);
  }
  const bool had_cache = jit_cache.load() != nullptr;
  if (options && !SetJitOptions(*options).ok() && is_first && had_cache)
    WarnOnStderr(
        "the settings for HOTFORGE_LOOP are ignored, since the Jit cache was made first; give them to SetJitOptions");
  return GetJitCache();
}

}  // namespace hotforge::cpu::detail

using hotforge::cpu::detail::Change;
using hotforge::cpu::detail::Settings;

int hotforge_set_store(const char* directory) {
  return Change([directory](Settings& settings) { return settings.SetStore(directory); });
}

int hotforge_set_max_bytes(size_t bytes) {
  return Change([bytes](Settings& settings) { return settings.Changed().cache.max_bytes = bytes, true; });
}

void hotforge_enable_loops(int enabled) {
  hotforge::cpu::detail::PrepareSettings();
  hotforge::cpu::detail::loops_are_enabled = enabled != 0;
}

void hotforge_print_report(int descriptor) {
  const hotforge::cpu::detail::LoopCounts& counts = hotforge::cpu::detail::loop_counts;
  dprintf(descriptor,
          "hotforge: about %" PRIu64 " guest instructions ran compiled, in %" PRIu64 " stays, of which %" PRIu64
          " ended in an exit; %" PRIu64 " were recorded, and %" PRIu64 " entries did not pay\n",
          counts.steps.load(), counts.stays.load(), counts.exits.load(), counts.recorded_steps.load(),
          counts.dropped_entries.load());
  hotforge::detail::Guarded([descriptor] {
    Settings& settings = Settings::Get();
    if (const hotforge::detail::Locked lock(settings.mutex); settings.CanChange()) return absl::OkStatus();
    if (const hotforge::cpu::JitCache* cache = hotforge::cpu::GetJitCache())
      dprintf(descriptor, "%s", hotforge::FormatTable(cache->StatsByProgram()).c_str());
    return absl::OkStatus();
  }).IgnoreError();
}
