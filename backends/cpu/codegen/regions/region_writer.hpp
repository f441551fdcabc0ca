#pragma once

#include "body.hpp"
#include "exchange/region_profile.hpp"

namespace hotforge::cpu::detail::regions {

/// Says how to write a region. It is a plain value.
struct RegionOptions {
  std::size_t most_instructions;  // Past this, each further site is an exit.
  bool counts_guards;             // Each place that could be an exit's also counts down `Options::guards_until_exit`.
  std::string name_for_debuggers{};  // Unless it is empty, each site's code has the guest's address as its source file.
};

/// Writes a region as the module's adapter, and erases the body; see region_profile.hpp. For `a = a + 1` on a site
/// that has seen only integers, it writes this:
///
///     site:  if (*pc != kAddOneToA) goto restart;          // a probe, after which all decoding folds
///            if (base[kA].tag != kInteger) goto restart;   // a branch with an edge that was never taken
///            base[kA].integer += 1;
///            goto next_site;
///
/// Each site is a copy of some paths of the body, and nothing else, so it is right at any address and for any
/// instruction. LLVM then removes the tests that repeat, and keeps values in registers. Only the compiling thread uses
/// it.
void WriteRegion(const Body& body, const RegionProfile& profile, const RegionOptions& options);

}  // namespace hotforge::cpu::detail::regions
