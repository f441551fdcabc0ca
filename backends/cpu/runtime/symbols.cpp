#include "symbols.hpp"

#include <dlfcn.h>

#include <span>
#include <string>

namespace hotforge::cpu::detail {

const void* FindSymbol(std::string_view name, const Options& options, const Lowered& unit) {
  if (const auto imported = options.imports.find(name); imported != options.imports.end()) {
    return imported->second.get();
  }
  if (const KernelSource* kernel = unit.kernel()) {
    for (const HostSymbol& symbol : std::span(kernel->image->symbols, kernel->image->symbol_count)) {
      if (symbol.name == name && symbol.address != nullptr) return symbol.address;
    }
  }
  return dlsym(RTLD_DEFAULT, std::string(name).c_str());
}

}  // namespace hotforge::cpu::detail
