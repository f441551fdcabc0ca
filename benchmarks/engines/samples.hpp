#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <random>
#include <string>
#include <utility>
#include <vector>

// Inputs that several engines share. They are the same in each run.
namespace engines {

/// Holds what a `wire.Reading` carries, as an application would.
struct Sample {
  std::uint64_t time = 0;
  double value = 0;
  std::uint32_t sensor = 0, retries = 0, row = 0, shelf = 0;
  std::int32_t drift = 0;
  bool alarm = false;
  std::array<char, 16> unit{};

  bool operator==(const Sample&) const = default;
};

/// Holds an encoded or formatted Sample.
struct Bytes {
  std::array<std::uint8_t, 96> data{};
  std::size_t size = 0;

  bool operator==(const Bytes&) const = default;
};

inline std::vector<Sample> MakeSamples() {
  std::mt19937 random(1);
  const auto below = [&](std::uint32_t limit) { return static_cast<std::uint32_t>(random() % limit); };
  std::vector<Sample> samples(2000);
  for (Sample& sample : samples) {
    sample = {.time = 1'700'000'000'000U + below(1'000'000),
              .value = below(100'000) / 8.0,
              .sensor = 200 + below(4000),
              .retries = below(4),
              .row = below(100),
              .shelf = 200 + below(500),
              .drift = static_cast<std::int32_t>(below(101)) - 50,
              .alarm = below(16) == 0,
              .unit = {"kelvin"}};
  }
  return samples;
}

/// Cuts the last byte off one message in a hundred, so that a decoder's failures are checked too.
inline void TruncateSome(std::vector<Bytes>& messages) {
  for (std::size_t i = 0; i < messages.size(); i += 100) --messages[i].size;
}

/// Returns numbers from 1 to 2.
inline std::vector<double> MakeNumbers(std::size_t count, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<double> numbers(count);
  for (double& number : numbers) number = std::uniform_real_distribution(1.0, 2.0)(random);
  return numbers;
}

/// Returns lines such as `GET /items/417?page=3 200 5120`. About one in four has a status that is no number.
inline std::vector<std::string> MakeLogLines() {
  std::mt19937 random(1);
  const auto number = [&](unsigned limit) { return std::to_string(random() % limit); };
  std::vector<std::string> lines(2000);
  for (std::string& line : lines) {
    line = random() % 3 == 0 ? "POST /orders/" : "GET /items/";
    line += number(100'000);
    if (random() % 2 == 0) line += "?page=" + number(20);
    line += random() % 4 == 0 ? " - " : " 200 ";
    line += number(10'000);
  }
  return lines;
}

inline constexpr char kLogExpression[] = R"(^(GET|POST) /([a-z]+)/(\d+)(?:\?page=\d+)? (\d{3}) \d+$)";
inline constexpr std::size_t kLogGroups = 5;
/// Holds where each group of that expression starts and ends. The first is the whole match.
using LogGroups = std::array<std::pair<std::size_t, std::size_t>, kLogGroups>;

}  // namespace engines
