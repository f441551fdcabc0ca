#pragma once

#include <string>
#include <vector>

namespace bench {

/// Two benchmarks of one run, by name.
struct Ratio {
  std::string what;
  std::string numerator;
  std::string denominator;
  std::string target{};
};

/// Runs the registered benchmarks, interleaved and repeated, and prints the ratios of their median times.
int RunAndCompare(int argc, char** argv, const std::vector<Ratio>& ratios);

}  // namespace bench
