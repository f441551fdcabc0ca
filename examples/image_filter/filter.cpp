#include "filter.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include <cmath>
#include <map>
#include <numeric>

absl::StatusOr<Filter> ParseFilter(const std::string& text) {
  const std::map<std::string, std::string> named{
      {"blur", "1 4 6 4 1; 4 16 24 16 4; 6 24 36 24 6; 4 16 24 16 4; 1 4 6 4 1"},
      {"sharpen", "0 -1 0; -1 5 -1; 0 -1 0"},
      {"edges", "-1 -1 -1; -1 8 -1; -1 -1 -1"},
      {"emboss", "-2 -1 0; -1 1 1; 0 1 2"},
  };
  const auto known = named.find(absl::AsciiStrToLower(absl::StripAsciiWhitespace(text)));
  const std::string& numbers = known != named.end() ? known->second : text;

  Filter filter;
  for (const absl::string_view word : absl::StrSplit(numbers, absl::ByAnyChar(",;[] \t\r\n"), absl::SkipEmpty())) {
    float weight = 0;
    if (!absl::SimpleAtof(word, &weight) || !(std::abs(weight) <= 1e6F)) {
      return absl::InvalidArgumentError(
          absl::StrCat("'", word, "' is neither blur, sharpen, edges, emboss nor a weight of at most a million"));
    }
    filter.weights.push_back(weight);
  }
  constexpr int kLongestSide = 15;
  filter.side = static_cast<int>(std::sqrt(filter.weights.size()));
  if (filter.side % 2 == 0 || filter.side > kLongestSide || filter.side * filter.side != std::ssize(filter.weights)) {
    return absl::InvalidArgumentError("the filter has " + std::to_string(filter.weights.size()) +
                                      " weights; give a square with an odd side, such as 9 or 25, up to 225");
  }
  const double sum = std::accumulate(filter.weights.begin(), filter.weights.end(), 0.0);
  if (std::abs(sum) < 1e-4) {
    filter.bias = 128;  // So that negative responses show.
  } else {
    for (float& weight : filter.weights) weight = static_cast<float>(weight / sum);
  }
  return filter;
}
