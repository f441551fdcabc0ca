#include "markers.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <cstring>
#include <hotforge/detail/host/dynamic_loader.hpp>
#include <hotforge/detail/host/fork_safe_mutex.hpp>
#include <span>

#include "driver_release.hpp"

namespace hotforge::cpu::detail {
namespace {

/// When an executable that is not position-independent takes the address of a shared object's function, the address of
/// a stub stands for that function in the whole process.
const void* BehindStub(const void* function) {
  Dl_info found{};
  void* symbol = nullptr;
  const bool is_stub = hotforge::detail::IsInExecutable() && dladdr1(function, &found, &symbol, RTLD_DL_SYMENT) != 0 &&
                       found.dli_saddr == function && static_cast<const ElfW(Sym)*>(symbol)->st_shndx == SHN_UNDEF;
  return is_stub ? dlsym(RTLD_NEXT, found.dli_sname) : nullptr;
}

}  // namespace

MarkerFinder::MarkerFinder() {
  const auto add = [](dl_phdr_info* binary, std::size_t /*size*/, void* finder) {
    auto& self = *static_cast<MarkerFinder*>(finder);
    for (const auto& segment : std::span(binary->dlpi_phdr, binary->dlpi_phnum)) {
      const std::uintptr_t start = binary->dlpi_addr + segment.p_vaddr;
      const Segment part{start, start + segment.p_memsz, self.binaries_, (segment.p_flags & PF_X) != 0,
                         binary->dlpi_addr == 0};
      const bool is_readable = segment.p_type == PT_LOAD && (segment.p_flags & PF_R) != 0;
      if (is_readable) self.segments_.push_back(part);
      if (segment.p_type == PT_GNU_RELRO || (is_readable && (segment.p_flags & PF_W) == 0))
        self.read_only_.push_back(part);
    }
    const std::uintptr_t loader = hotforge::detail::AuxiliaryValue(hotforge::detail::kAddressOfLoader);
    if (loader != 0 && binary->dlpi_addr == loader) self.loader_ = self.binaries_;
    ++self.binaries_;
    return 0;
  };
  {
    // The C library holds a lock meanwhile, which it does not free in a forked child.
    const hotforge::detail::Locked lock(hotforge::detail::ForkSafeMutex<MarkerFinder>());
    dl_iterate_phdr(add, this);
  }
  std::ranges::sort(segments_, {}, &Segment::start);
}

const MarkerFinder::Segment* MarkerFinder::SegmentAt(const void* address) const {
  const auto found = std::ranges::upper_bound(segments_, reinterpret_cast<std::uintptr_t>(address), {}, &Segment::end);
  return found != segments_.end() && found->Has(address, 1) ? &*found : nullptr;
}

absl::StatusOr<const DefinitionRecord*> MarkerFinder::Find(const void* function) const {
  const absl::StatusOr<Marked> marked = ReadMarker(function);
  if (!marked.ok()) return marked.status();
  return marked->definition;
}

Obstacle MarkerFinder::ObstacleAt(const void* function) const {
  const absl::StatusOr<Marked> marked = ReadMarker(function);
  return marked.ok() ? marked->obstacle : Obstacle::kNone;
}

absl::StatusOr<MarkerFinder::Marked> MarkerFinder::ReadMarker(const void* function) const {
  const Segment* segment = SegmentAt(function);
  if (segment == nullptr || !segment->is_code) return absl::NotFoundError("");
  const std::size_t readable = reinterpret_cast<std::uintptr_t>(function) - segment->start;
  const auto* code = static_cast<const char*>(function);
  for (std::size_t gap = 0; gap <= kMostBytesAfterMarker && gap + sizeof(Marker) <= readable; ++gap) {
    Marker marker{};
    std::memcpy(&marker, code - gap - sizeof marker, sizeof marker);
    if (marker.magic != kMarkerMagic || marker.bytes_to_code != gap) continue;
    if (std::memcmp(marker.release.data(), HOTFORGE_DRIVER_RELEASE, marker.release.size()) != 0) {
      return absl::FailedPreconditionError("");
    }
    if (marker.definition <= 0 && marker.definition > -std::int32_t{sizeof marker}) {
      return Marked{.obstacle = static_cast<Obstacle>(-marker.definition)};
    }
    return Marked{.definition = reinterpret_cast<const DefinitionRecord*>(code + marker.definition)};
  }
  const void* real = segment->is_fixed ? BehindStub(function) : nullptr;
  return real != nullptr && real != function ? ReadMarker(real) : absl::NotFoundError("");
}

}  // namespace hotforge::cpu::detail
