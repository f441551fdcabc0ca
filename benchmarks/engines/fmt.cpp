// fmt, with a format that is known only at run time.

#include <fmt/format.h>

#include <span>
#include <string_view>

#include "samples.hpp"

namespace engines {

void Format(std::string_view format, std::span<const Sample> samples, std::span<Bytes> lines) {
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const Sample& sample = samples[i];
    char* start = reinterpret_cast<char*>(lines[i].data.data());
    const char* end =
        fmt::format_to(start, fmt::runtime(format), sample.sensor, sample.unit.data(), sample.drift, sample.value);
    lines[i].size = static_cast<std::size_t>(end - start);
  }
}

}  // namespace engines

#ifndef BASELINE
#include "race.hpp"

int main() {
  using namespace engines;
  const std::vector<Sample> samples = MakeSamples();
  const auto race = [&](const char* name, std::string_view format) {
    Race<Format, Bytes>(
        name, samples.size(), format, format, [&](const auto& call, auto lines) { call(samples, lines); },
        WithConst{"it folds"});
  };
  race("fmt without specs", "sensor {} in {} drifts by {}");
  race("fmt with specs", "sensor {:#06x} in {:>8} drifts by {:+4d}");
  race("fmt with specs and a double", "sensor {:#06x} in {:>8} drifts by {:+4d} at {:.2f}");
}
#endif
