#include "ratios.hpp"

#include <benchmark/benchmark.h>

#include <cstdio>
#include <map>

namespace bench {
namespace {

class MedianReporter : public benchmark::ConsoleReporter {
 public:
  MedianReporter() : ConsoleReporter(OO_None) {}

  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      if (run.aggregate_name != "median") continue;
      // The library divides by the iterations of all threads together.
      const double seconds = run.GetAdjustedRealTime() / benchmark::GetTimeUnitMultiplier(run.time_unit);
      medians[run.run_name.function_name] = seconds * static_cast<double>(run.threads);
    }
  }

  std::map<std::string, double> medians;

 protected:
  void PrintHeader(const Run& /*run*/) override {}
};

}  // namespace

int RunAndCompare(int argc, char** argv, const std::vector<Ratio>& ratios) {
  std::vector<std::string> words{argv[0], "--benchmark_repetitions=15", "--benchmark_min_time=0.05",
                                 "--benchmark_enable_random_interleaving=true"};
  words.insert(words.end(), argv + 1, argv + argc);
  std::vector<char*> arguments;
  arguments.reserve(words.size());
  for (std::string& word : words) arguments.push_back(word.data());
  int count = static_cast<int>(arguments.size());
  benchmark::Initialize(&count, arguments.data());
  if (benchmark::ReportUnrecognizedArguments(count, arguments.data())) return 1;

  MedianReporter reporter;
  benchmark::RunSpecifiedBenchmarks(&reporter);
  for (const auto& [what, numerator, denominator, target] : ratios) {
    if (!reporter.medians.contains(numerator) || !reporter.medians.contains(denominator)) continue;
    const double a = reporter.medians[numerator];
    const double b = reporter.medians[denominator];
    std::printf("%-58s %12.1f / %12.1f ns = %7.2f  %s\n", what.c_str(), a * 1e9, b * 1e9, a / b, target.c_str());
  }
  return 0;
}

}  // namespace bench
