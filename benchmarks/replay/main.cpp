#include <CLI/CLI.hpp>
#include <chrono>
#include <cstdio>
#include <cstring>

#include "simulate.hpp"
#include "trace.hpp"

int main(int argc, char** argv) {
  std::string path;
  bench::Columns columns;
  std::vector<double> fallback_times{50, 500, 5000};
  double compile_time = 30;
  double speedup = 5;
  CLI::App app("Replays a CSV file of calls, and prints each policy's total time over the best in hindsight.");
  app.add_option("trace", path, "A CSV file of up to 256 MiB, with its columns named in the first row")->required();
  app.add_option("-k,--key", columns.keys, "A column that is part of a call's signature")
      ->required()
      ->allow_extra_args(false);
  app.add_option("--steps", columns.steps, "A column with a row's number of calls, whose key rises by 1 each time");
  app.add_option("--delimiter", columns.delimiter, "Between cells")->capture_default_str();
  app.add_option("--fallback-us", fallback_times, "The time of a call that is not compiled; a row is printed for each")
      ->check(CLI::Range(0.001, 1e6))
      ->capture_default_str();
  app.add_option("--compile-ms", compile_time, "The time of a compile")
      ->check(CLI::Range(0.001, 60'000.))
      ->capture_default_str();
  app.add_option("--speedup", speedup, "Of compiled code over the fallback")
      ->check(CLI::Range(1., 1e9))
      ->capture_default_str();
  CLI11_PARSE(app, argc, argv);

  const absl::StatusOr<bench::Trace> trace = bench::ReadTrace(path, columns);
  if (!trace.ok()) {
    std::fprintf(stderr, "replay: %s\n", std::string(trace.status().message()).c_str());
    return 1;
  }
  for (const std::string& warning : trace->warnings) std::fprintf(stderr, "replay: %s\n", warning.c_str());
  std::printf("# %zu calls, %zu signatures\nfallback_us", trace->calls.size(), trace->signatures.size());
  for (const char* name : bench::kPolicyNames) std::printf("  %9s", name);
  const auto from_microseconds = [](double count) {
    return std::chrono::round<hotforge::Duration>(std::chrono::duration<double, std::micro>(count));
  };
  for (const double time : fallback_times) {
    const auto ratios = bench::Simulate(
        trace->calls,
        {from_microseconds(1000 * compile_time), [&](std::uint32_t) { return from_microseconds(time); }, speedup});
    std::printf("\n%11g", time);
    for (std::size_t i = 0; i < ratios.size(); ++i)
      std::printf("  %*.2f", std::max(9, static_cast<int>(std::strlen(bench::kPolicyNames[i]))), ratios[i]);
  }
  std::printf("\n");
}
