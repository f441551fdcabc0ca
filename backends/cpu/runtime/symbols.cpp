#include "symbols.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <span>
#include <string>

#include "helpers.hpp"
#include "names.hpp"

namespace hotforge::cpu::detail {

const void* FindSymbol(std::string_view name, const Options& options, const Lowered& unit, const Compiled& compiled) {
  if (const HostGraph* host = unit.request.host) {
    if (name == kCallableName) return unit.kernel()->callable.get();
    const auto listed = compiled.host_symbols.find(std::string(name));
    if (listed != compiled.host_symbols.end() && listed->second < host->symbols.size()) {
      return host->symbols[listed->second];
    }
  }
  if (const auto imported = options.imports.find(name); imported != options.imports.end()) {
    return imported->second.get();
  }
  if (unit.embedded != nullptr) {
    for (const HostSymbol& symbol : std::span(unit.embedded->symbols, unit.embedded->symbol_count)) {
      if (symbol.name == name && symbol.address != nullptr) return symbol.address;
    }
  }
  if (const void* address = CommonHelper(name)) return address;
  if (const void* address = dlsym(RTLD_DEFAULT, std::string(name).c_str())) return address;
  return RareHelper(name);
}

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

}  // namespace hotforge::cpu::detail
