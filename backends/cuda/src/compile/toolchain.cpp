#include "toolchain.hpp"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <array>
#include <hotforge/detail/base/text.hpp>
#include <optional>
#include <ranges>

#include "driver/context.hpp"

namespace hotforge::cuda::detail {
namespace {

/// A cubin for one of these runs on no other GPU, and they run no other's.
bool IsTegra(int capability) {
  constexpr std::array kTegra{32, 53, 62, 72, 87, 88, 101, 110};
  return std::ranges::find(kTegra, capability) != kTegra.end();
}

absl::StatusOr<std::string> Checked(const std::string& name, const Nvrtc& nvrtc) {
  if (name.empty())
    return absl::InvalidArgumentError("with no device, a backend needs Options::architecture, such as sm_90");
  const std::string plain = name.substr(0, name.size() - (name.ends_with('a') || name.ends_with('f') ? 1 : 0));
  for (const int number : nvrtc.architectures) {
    if (plain != absl::StrCat("sm_", number) && plain != absl::StrCat("compute_", number)) continue;
    if (name == plain || (name.ends_with('a') ? number >= 90 : number >= 100 && nvrtc.version >= 1209)) return name;
    return absl::InvalidArgumentError(absl::StrCat(
        "there is no architecture ", name, "; the suffix a starts with sm_90, and f with sm_100 and NVRTC 12.9"));
  }
  return absl::InvalidArgumentError(absl::StrCat("the architecture ", hotforge::detail::Quoted(name), " is none of sm_",
                                                 absl::StrJoin(nvrtc.architectures, ", sm_")));
}

/// A driver loads the cubins of any NVRTC of its own major version, but only the PTX of one that is no newer.
absl::Status CheckDriver(int driver_version, const Nvrtc& nvrtc, const std::string& architecture) {
  const int driver = driver_version / 1000 * 100 + driver_version % 1000 / 10;
  if (architecture.starts_with("sm_") ? driver / 100 >= nvrtc.version / 100 : driver >= nvrtc.version)
    return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      "the driver is for CUDA ", driver / 100, ".", driver % 100, ", and cannot load what ", nvrtc.name, " makes for ",
      architecture, "; update the driver, or put that CUDA's libnvrtc.so.", driver / 100, " on the library path"));
}

}  // namespace

absl::StatusOr<std::string> ArchitectureFor(int capability, std::span<const int> supported) {
  for (auto nearest = supported.rbegin(); nearest != supported.rend(); ++nearest) {
    if (*nearest == capability) return absl::StrCat("sm_", capability);
    if (*nearest > capability || IsTegra(*nearest)) continue;
    return absl::StrCat(*nearest / 10 == capability / 10 && !IsTegra(capability) ? "sm_" : "compute_", *nearest);
  }
  return absl::FailedPreconditionError(
      absl::StrCat("this NVRTC no longer supports sm_", capability, "; use an older one"));
}

absl::StatusOr<Toolchain> ChooseToolchain(const DeviceProperties* device, const Options& options) {
  if (options.nvrtc_version != 0 && options.nvrtc_version != 12 && options.nvrtc_version != 13)
    return absl::InvalidArgumentError("nvrtc_version must be 12 or 13, or 0 for either");
  const bool is_automatic = device != nullptr && options.architecture.empty();
  std::optional<Toolchain> best;
  absl::Status refusal;
  std::vector<std::string> missing;
  for (const int major :
       device != nullptr && device->driver_version < 13000 ? std::array{12, 13} : std::array{13, 12}) {
    if (options.nvrtc_version != 0 && options.nvrtc_version != major) continue;
    // An NVRTC that is too new for the driver is only better than none.
    if (best && device != nullptr && device->driver_version < 1000 * major) break;
    const absl::StatusOr<const Nvrtc*> nvrtc = Nvrtc::Load(major);
    if (!nvrtc.ok()) {
      missing.emplace_back(nvrtc.status().message());
      continue;
    }
    const absl::StatusOr<std::string> architecture =
        is_automatic ? ArchitectureFor(device->compute_capability, (*nvrtc)->architectures)
                     : Checked(options.architecture, **nvrtc);
    refusal.Update(architecture.status());
    if (!architecture.ok()) continue;
    const Toolchain found{
        *nvrtc, *architecture,
        device != nullptr ? CheckDriver(device->driver_version, **nvrtc, *architecture) : absl::OkStatus()};
    const bool is_exact = !is_automatic || *architecture == absl::StrCat("sm_", device->compute_capability);
    if (found.can_compile.ok() && is_exact) return found;
    if (!best || (found.can_compile.ok() && !best->can_compile.ok())) best = found;
  }
  if (best) return *best;
  return refusal.ok() ? absl::NotFoundError("NVRTC is missing: " + absl::StrJoin(missing, ", and ")) : refusal;
}

}  // namespace hotforge::cuda::detail
