#include "markers.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <cstring>
#include <hotforge/detail/base/dynamic_loader.hpp>
#include <span>

#include "driver_release.hpp"

namespace hotforge::cpu::detail {

MarkerFinder::MarkerFinder() {
  const auto add = [](dl_phdr_info* binary, std::size_t /*size*/, void* finder) {
    for (const auto& segment : std::span(binary->dlpi_phdr, binary->dlpi_phnum)) {
      if (segment.p_type != PT_LOAD || (~segment.p_flags & (PF_R | PF_X)) != 0) continue;
      const std::uintptr_t start = binary->dlpi_addr + segment.p_vaddr;
      auto& self = *static_cast<MarkerFinder*>(finder);
      self.code_.emplace_back(start, start + segment.p_memsz);
      if (binary->dlpi_addr == 0 && hotforge::detail::IsInExecutable()) self.fixed_code_ = self.code_.back();
    }
    return 0;
  };
  dl_iterate_phdr(add, this);
  std::ranges::sort(code_);
}

absl::StatusOr<const DefinitionRecord*> MarkerFinder::Find(const void* function) const {
  const auto address = reinterpret_cast<std::uintptr_t>(function);
  const auto range = std::ranges::lower_bound(code_, address, {}, [](const auto& code) { return code.second; });
  const std::size_t readable = range != code_.end() && range->first <= address ? address - range->first : 0;
  const auto* code = static_cast<const char*>(function);
  for (std::size_t gap = 0; gap <= kMostBytesAfterMarker && gap + sizeof(Marker) <= readable; ++gap) {
    Marker marker{};
    std::memcpy(&marker, code - gap - sizeof marker, sizeof marker);
    if (marker.magic != kMarkerMagic || marker.bytes_to_code != gap) continue;
    if (std::memcmp(marker.release.data(), HOTFORGE_DRIVER_RELEASE, marker.release.size()) != 0) {
      return absl::FailedPreconditionError("");
    }
    return marker.definition == 0 ? nullptr : reinterpret_cast<const DefinitionRecord*>(code + marker.definition);
  }
  const void* real = BehindStub(function);
  return real != nullptr && real != function ? Find(real) : absl::NotFoundError("");
}

/// When such an executable takes the address of a shared object's function, the address of a stub stands for that
/// function in the whole process.
const void* MarkerFinder::BehindStub(const void* function) const {
  const auto address = reinterpret_cast<std::uintptr_t>(function);
  if (address < fixed_code_.first || address >= fixed_code_.second) return nullptr;
  Dl_info found{};
  void* symbol = nullptr;
  const bool is_stub = dladdr1(function, &found, &symbol, RTLD_DL_SYMENT) != 0 && found.dli_saddr == function &&
                       static_cast<const ElfW(Sym)*>(symbol)->st_shndx == SHN_UNDEF;
  return is_stub ? dlsym(RTLD_NEXT, found.dli_sname) : nullptr;
}

}  // namespace hotforge::cpu::detail
