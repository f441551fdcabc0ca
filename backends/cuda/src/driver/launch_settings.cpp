#include "launch_settings.hpp"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include <vector>

namespace hotforge::cuda::detail {

std::string LaunchSettings::ToString() const {
  std::string text = std::to_string(carveout);
  if (block) absl::StrAppend(&text, " ", block->x, " ", block->y, " ", block->z);
  if (tile)
    absl::StrAppend(&text, " ", tile->x, " ", tile->y, " ", tile->z, " ", static_cast<std::int64_t>(shared_bytes));
  return text;
}

std::optional<LaunchSettings> LaunchSettings::Parse(std::string_view text) {
  std::vector<std::int64_t> numbers;
  for (const absl::string_view word : absl::StrSplit(absl::string_view(text.data(), text.size()), ' ')) {
    if (!absl::SimpleAtoi(word, &numbers.emplace_back())) return std::nullopt;
  }
  if (numbers.size() != 1 && numbers.size() != 4 && numbers.size() != 8) return std::nullopt;
  LaunchSettings settings{static_cast<int>(numbers[0])};
  if (numbers.size() >= 4) settings.block = {numbers[1], numbers[2], numbers[3]};
  if (numbers.size() < 8) return settings;
  settings.tile = {numbers[4], numbers[5], numbers[6]};
  settings.shared_bytes = static_cast<std::size_t>(numbers[7]);
  return std::min({numbers[4], numbers[5], numbers[6]}) > 0 ? std::optional(settings) : std::nullopt;
}

}  // namespace hotforge::cuda::detail
