#pragma once

#include <cstdint>

namespace hotforge::detail {

/// A trial compares a candidate with a baseline, which is the best code so far or else the fallback.
enum class Side : std::uint8_t { kBaseline, kCandidate };

/// Says which trial a call belongs to, and which side it runs. The number is zero for a call outside any trial.
struct Turn {
  std::uint32_t trial = 0;
  Side side = Side::kBaseline;
};

}  // namespace hotforge::detail
