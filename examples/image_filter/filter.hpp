#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <vector>

struct Filter {
  std::vector<float> weights;
  int side = 0;
  float bias = 0;
};

/// A filter's name, or a square of weights. Those are scaled to keep the brightness, unless they add up to zero.
absl::StatusOr<Filter> ParseFilter(const std::string& text);
