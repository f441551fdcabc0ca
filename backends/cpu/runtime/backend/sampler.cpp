#include "sampler.hpp"

#include <algorithm>
#include <bit>
#include <hotforge/detail/base/fail.hpp>
#include <hotforge/detail/host/caller_state.hpp>
#include <hotforge/detail/host/cancellation.hpp>

#include "exchange/names.hpp"

namespace hotforge::cpu::detail {
namespace {

constexpr std::uint32_t kCallsOfASample = 61;  // It is prime, so that inputs which come in turn are all sampled.
constexpr std::uint32_t kMostSampledCalls = 1 << 14;
constexpr std::size_t kLargestBudget = 1 << 20;
// These three are in proportion to the budget.
constexpr std::size_t kAddressesOfAnInstruction = 3;
constexpr std::size_t kReadsOfAnInstruction = 32;
constexpr std::size_t kInstructionsOfACell = 5;

}  // namespace

Sampler::Sampler(const KernelSource& kernel, const Specialization& spec, std::size_t budget)
    : kernel_(kernel),
      spec_(spec),
      budget_(std::min(budget, kLargestBudget)),
      reads_(kAddressesOfAnInstruction * budget_, static_cast<std::uint32_t>(kReadsOfAnInstruction * budget_)) {}

bool Sampler::Defines(std::string_view name) {
  return name == kSamplerName || name == kIsSamplingName || name == kChooseCodeName || name == kNoteReadName;
}

const void* Sampler::Find(std::string_view name) const {
  if (name == kChooseCodeName) return reinterpret_cast<const void*>(&ChooseCode);
  if (name == kNoteReadName) return reinterpret_cast<const void*>(&NoteRead);
  return name == kIsSamplingName ? static_cast<const void*>(&is_active_) : this;
}

std::uintptr_t Sampler::ChooseCode(Sampler& sampler, const std::uintptr_t* roots) noexcept {
  const Phase phase = sampler.phase_.load(std::memory_order_acquire);
  if (phase == Phase::kSampling) return sampler.Sample({roots, sampler.spec_.declaration().parameters.size()});
  if (phase == Phase::kRebuilding) sampler.Poll();
  return phase == Phase::kReplaced ? std::bit_cast<std::uintptr_t>(sampler.paths_->adapter.load()) : kRunOwnCode;
}

void Sampler::NoteRead(Sampler& sampler, std::uintptr_t address) noexcept { sampler.reads_.Note(address); }

std::uintptr_t Sampler::Sample(std::span<const std::uintptr_t> roots) {
  // Threads may lose some of these counts, which costs less than a locked addition.
  const std::uint32_t call = calls_.load(std::memory_order_relaxed) + 1;
  calls_.store(call, std::memory_order_relaxed);
  const bool has_enough = reads_.is_full() || call > kCallsOfASample * kMostSampledCalls;
  if (!has_enough) return call % kCallsOfASample == 0 && HasSampledObjects(roots) ? kRunTwin : kRunOwnCode;
  // The sampled objects may never come again.
  const bool is_late = call > 2 * kCallsOfASample * kMostSampledCalls;
  const bool has_objects = HasSampledObjects(roots);
  Phase sampling = Phase::kSampling;
  if ((!has_objects && !is_late) || !phase_.compare_exchange_strong(sampling, Phase::kDeciding)) return kRunOwnCode;
  const hotforge::detail::KeptCallerState kept;
  const hotforge::detail::DeferCancellation defer;
  // Compiled code expects no exception from here. Without memory, there is just no rebuild.
  hotforge::detail::Guarded([&] {
    has_objects ? Decide(roots) : void(reads_.Take());
    return absl::OkStatus();
  }).IgnoreError();
  progress_ ? phase_.store(Phase::kRebuilding) : is_active_.store(false);
  return kRunOwnCode;
}

/// Equal graphs share their code, but reads are counted by address. So only the calls of one set of objects count.
bool Sampler::HasSampledObjects(std::span<const std::uintptr_t> roots) {
  std::uint64_t place = 0;
  for (std::size_t parameter = 0; parameter < roots.size(); ++parameter) {
    const std::uintptr_t root = roots[parameter];
    const bool is_span = root != 0 && HasLocalRoot(spec_, parameter);
    place = (place + (is_span ? *std::bit_cast<const std::uint64_t*>(root) : root)) * 0x9E3779B97F4A7C15;
  }
  std::uint64_t sampled = 0;
  return place_.compare_exchange_strong(sampled, place) || sampled == place;
}

void Sampler::Decide(std::span<const std::uintptr_t> roots) {
  using hotforge::detail::KeyAccess;
  paths_ = FindHotPaths(reads_.Take(), kernel_, spec_, roots, budget_ / kInstructionsOfACell);
  hotforge::detail::ExitWatcher* const watcher = KeyAccess::WatcherOf(spec_);
  if (!paths_ || watcher == nullptr) return;
  std::vector<std::uintptr_t> stable;
  for (std::size_t parameter = 0; parameter < roots.size(); ++parameter) {
    if (KeyAccess::IsStable(spec_, parameter)) stable.push_back(roots[parameter]);
  }
  progress_ = watcher->Rebuild(spec_, stable.data(), paths_);
}

void Sampler::Poll() {
  using hotforge::detail::RebuildState;
  const RebuildState state = progress_();
  if (state == RebuildState::kLoaded) phase_.store(Phase::kReplaced);
  if (state == RebuildState::kFailed) is_active_.store(false);
}

}  // namespace hotforge::cpu::detail
