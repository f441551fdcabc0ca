#include "markers.hpp"

#include <link.h>

#include <algorithm>
#include <cstring>
#include <span>

#include "driver_release.hpp"

namespace hotforge::cpu::detail {

MarkerFinder::MarkerFinder() {
  const auto add = [](dl_phdr_info* binary, std::size_t /*size*/, void* finder) {
    for (const auto& segment : std::span(binary->dlpi_phdr, binary->dlpi_phnum)) {
      if (segment.p_type != PT_LOAD || (~segment.p_flags & (PF_R | PF_X)) != 0) continue;
      const std::uintptr_t start = binary->dlpi_addr + segment.p_vaddr;
      static_cast<MarkerFinder*>(finder)->code_.emplace_back(start, start + segment.p_memsz);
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
    return reinterpret_cast<const DefinitionRecord*>(code + marker.definition);
  }
  return absl::NotFoundError("");
}

}  // namespace hotforge::cpu::detail
