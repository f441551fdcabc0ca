// fmt, with a format that is known only at run time. Its peer is FMT_COMPILE, which needs the format at build time.

#include <fmt/compile.h>
#include <fmt/format.h>

#include <span>
#include <string_view>

#include "samples.hpp"

namespace engines {

constexpr char kWithoutSpecs[] = "sensor {} in {} drifts by {}";
constexpr char kWithSpecs[] = "sensor {:#06x} in {:>8} drifts by {:+4d}";
constexpr char kWithDouble[] = "sensor {:#06x} in {:>8} drifts by {:+4d} at {:.2f}";

void FormatEach(const auto& format, std::span<const Sample> samples, std::span<Bytes> lines) {
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const Sample& sample = samples[i];
    char* start = reinterpret_cast<char*>(lines[i].data.data());
    const char* end = fmt::format_to(start, format, sample.sensor, sample.unit.data(), sample.drift, sample.value);
    lines[i].size = static_cast<std::size_t>(end - start);
  }
}

void Format(std::string_view format, std::span<const Sample> samples, std::span<Bytes> lines) {
  FormatEach(fmt::runtime(format), samples, lines);
}

void CompiledWithoutSpecs(std::span<const Sample> samples, std::span<Bytes> lines) {
  FormatEach(FMT_COMPILE(kWithoutSpecs), samples, lines);
}
void CompiledWithSpecs(std::span<const Sample> samples, std::span<Bytes> lines) {
  FormatEach(FMT_COMPILE(kWithSpecs), samples, lines);
}
void CompiledWithDouble(std::span<const Sample> samples, std::span<Bytes> lines) {
  FormatEach(FMT_COMPILE(kWithDouble), samples, lines);
}

}  // namespace engines

#ifndef BASELINE
#include "race.hpp"

int main() {
  using namespace engines;
  const std::vector<Sample> samples = MakeSamples();
  const auto race = [&](const char* name, std::string_view format, auto* compiled) {
    Race<Format, Bytes>(
        name, samples.size(), format, format, [&](const auto& call, auto lines) { call(samples, lines); },
        WithConst{"it folds"}, Peer{"FMT_COMPILE, at build time", Plain(compiled)});
  };
  race("fmt without specs", kWithoutSpecs, CompiledWithoutSpecs);
  race("fmt with specs", kWithSpecs, CompiledWithSpecs);
  race("fmt with specs and a double", kWithDouble, CompiledWithDouble);
}
#endif
