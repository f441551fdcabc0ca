#pragma once

#include <atomic>
#include <cstdint>
#include <hotforge/cpu/source.hpp>
#include <hotforge/specialization.hpp>
#include <memory>
#include <span>
#include <string_view>

#include "hot_paths.hpp"
#include "read_counts.hpp"

namespace hotforge::cpu::detail {

/// Finds the paths that run in a kernel that did not fit its budget, and has the kernel rebuilt for those. The kernel's
/// code owns it, and is its only caller. It is thread-safe, and takes no lock until it asks for the rebuild.
///
/// Such code has a *twin*: the unspecialized kernel, which notes each address that it reads. While the sampler is
/// active, each call asks it what to run, and one call in 61 runs the twin. Once the twin has made enough reads, the
/// kernel counts as hot. When the new code has been loaded, calls that still come here, by a Lease or by `Bind`, are
/// passed on to it. If there is to be no new code, the sampler stops, and a call only tests its flag.
class Sampler {
 public:
  /// `budget` is `max_specialized_instructions`. The other arguments must outlive the sampler.
  Sampler(const KernelSource& kernel, const Specialization& spec, std::size_t budget);

  /// Says whether code that imports this name needs a sampler.
  static bool Defines(std::string_view name);
  /// Returns the address for such a name.
  [[nodiscard]] const void* Find(std::string_view name) const;

  [[nodiscard]] const std::atomic<bool>& is_active() const { return is_active_; }

 private:
  enum class Phase : std::uint8_t { kSampling, kDeciding, kRebuilding, kReplaced };

  // Compiled code calls these two; see exchange/names.hpp.
  static std::uintptr_t ChooseCode(Sampler& sampler, const std::uintptr_t* roots) noexcept;
  static void NoteRead(Sampler& sampler, std::uintptr_t address) noexcept;

  std::uintptr_t Sample(std::span<const std::uintptr_t> roots);
  [[nodiscard]] bool HasSampledObjects(std::span<const std::uintptr_t> roots);
  void Decide(std::span<const std::uintptr_t> roots);
  void Poll();

  const KernelSource& kernel_;
  const Specialization& spec_;
  const std::size_t budget_;
  std::atomic<bool> is_active_{true};
  std::atomic<Phase> phase_{Phase::kSampling};
  std::atomic<std::uint32_t> calls_{0};
  std::atomic<std::uint64_t> place_{0};  // It mixes the addresses of the objects whose calls are sampled.
  ReadCounts reads_;
  // These two are written once, before the phase becomes `kRebuilding`.
  std::shared_ptr<HotPaths> paths_;
  hotforge::detail::RebuildProgress progress_;
};

}  // namespace hotforge::cpu::detail
