#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string_view>
#include <tuple>
#include <vector>

#include "child/wire.hpp"

// The compiler makes two kinds of code from an interpreter's body; see loop_records.hpp.
//
// - The *stepper* is the whole body, unoptimized. It can start at any block, and tells the runtime what it does.
// - A *region* has a copy of the paths that the stepper took, for each of some guest instructions. Every other path is
//   an exit to the stepper, which finishes that instruction.
//
// Both have the type `int(uint32_t key, LoopCall*)`, and return a stop.
namespace hotforge::cpu::detail {

/// A *site* is one instruction of the guest's code, as reached through one marker. This says what it has been seen to
/// do. It is a plain value, and no mistake in it can make code wrong.
struct SiteProfile {
  /// A *probe* is a value that is worth folding if it is always the same: a fetch, or a divisor.
  struct Probe {
    std::uint64_t bits = 0;
    std::int32_t offset = 0;  // A fetch reads `size` bytes, this far from the site's address.
    std::uint32_t size = 0;   // It is 0 for a divisor, and for a fetch from far away.

    bool operator==(const Probe&) const = default;
  };

  std::uint64_t pc = 0;  // Only its distance from other sites goes into code.
  std::uint32_t marker = 0;
  std::uint32_t run = 0;  // A *run* is a stretch of straight guest code, which stays together wherever it is loaded.
  bool is_entry = false;
  // The keys of these two are blocks of the body. The counts are for the blocks that a branch leads to.
  std::map<std::uint32_t, std::uint32_t> counts{};
  std::map<std::uint32_t, Probe> probes{};
  std::map<std::uint32_t, std::uint32_t> successors{};  // It counts how often each site came next.
};

/// All that a region is compiled from, beside the body. It is a plain value.
struct RegionProfile {
  static constexpr std::size_t kMostSites = 2048;

  std::uint32_t layout = 0;        // This is the stepper's answer to `kAskLayout`.
  std::vector<SiteProfile> sites;  // The hottest are first.
};

/// The arguments of one stay in compiled code. Only the calling thread uses it.
struct LoopCall {
  /// With this `start`, the stepper returns a digest of its blocks and slots, which a region must agree with.
  static constexpr std::uint32_t kAskLayout = UINT32_MAX;

  void* frame = nullptr;
  std::uint32_t marker = 0;
  std::uint32_t start = 0;  // A region starts at this site, and the stepper at this block.
  void* slots = nullptr;    // After an exit, the stepper finds the live values here.
  std::uint64_t tally = 0;  // A region leaves this; see below.
  alignas(
      16) std::array<char, 144> scratch;  // It has the local variables of inlined callees, which must outlast an exit.
};

/// A tally counts the guest instructions that were run. Its low bits have the site of an exit, and whether the exit is
/// to that site's start.
inline constexpr std::uint64_t kTallyOfAStep = 1 << 16;
inline constexpr std::uint64_t kTallyOfARestart = 1 << 15;

// The stepper imports these functions of the runtime's.
inline constexpr std::string_view kOnBlockName = "hotforge_on_block";    // void(call, block)
inline constexpr std::string_view kOnProbeName = "hotforge_on_probe";    // void(call, block, bits, address, size)
inline constexpr std::string_view kOnMarkerName = "hotforge_on_marker";  // int(call, pc, marker); 1 stops it
// A region imports these. The last is a table of where each site is now.
inline constexpr std::string_view kResumeName = "hotforge_resume";  // int(call, region)
inline constexpr std::string_view kRegionName = "hotforge_region";
inline constexpr std::string_view kSitesName = "hotforge_sites";

}  // namespace hotforge::cpu::detail

namespace hotforge::wire {

using cpu::detail::RegionProfile;
using cpu::detail::SiteProfile;

template <>
inline constexpr std::tuple kMembers<SiteProfile::Probe>{&SiteProfile::Probe::bits, &SiteProfile::Probe::offset,
                                                         &SiteProfile::Probe::size};
template <>
inline constexpr std::tuple kMembers<SiteProfile>{&SiteProfile::pc,        &SiteProfile::marker, &SiteProfile::run,
                                                  &SiteProfile::is_entry,  &SiteProfile::counts, &SiteProfile::probes,
                                                  &SiteProfile::successors};
template <>
inline constexpr std::tuple kMembers<RegionProfile>{&RegionProfile::layout, &RegionProfile::sites};

}  // namespace hotforge::wire
