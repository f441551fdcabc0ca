#include "symbols.hpp"

#include <dlfcn.h>

#include <string>

#include "exchange/names.hpp"
#include "host/helpers.hpp"

namespace hotforge::cpu::detail {

namespace {

void OnExit(const Specialization& spec, const std::uintptr_t* roots) noexcept {
  if (hotforge::detail::ExitWatcher* watcher = hotforge::detail::KeyAccess::WatcherOf(spec))
    watcher->OnExit(spec, roots);
}

}  // namespace

const void* FindSymbol(std::string_view name, const Options& options, const Lowered& unit, const Compiled& compiled) {
  if (unit.loop_part && unit.loop_part->imports.contains(name)) return unit.loop_part->imports.at(name);
  if (const HostGraph* host = unit.request.host) {
    if (name == kCallableName) return unit.kernel()->callable.get();
    if (name == kHostAdapterName) return unit.kernel()->locate().adapter;
    if (name == kOnExitName) return reinterpret_cast<const void*>(&OnExit);
    if (name == kGuardCountName) return options.guards_until_exit;
    const auto listed = compiled.host_symbols.find(std::string(name));
    if (listed != compiled.host_symbols.end() && listed->second < host->symbols.size()) {
      return host->symbols[listed->second];
    }
  }
  if (const auto imported = options.imports.find(name); imported != options.imports.end()) {
    return imported->second.get();
  }
  if (const void* address = CommonHelper(name)) return address;
  if (const void* address = dlsym(RTLD_DEFAULT, std::string(name).c_str())) return address;
  return RareHelper(name);
}

}  // namespace hotforge::cpu::detail
