// Oniguruma, whose regular expressions are threaded code: each operation holds the address of a label.

#include <oniguruma.h>

#include <memory>
#include <string_view>

#include "samples.hpp"

namespace engines {

std::shared_ptr<OnigRegexType> Compile(std::string_view expression) {
  OnigEncoding encoding = ONIG_ENCODING_ASCII;
  onig_initialize(&encoding, 1);
  const auto* start = reinterpret_cast<const OnigUChar*>(expression.data());
  OnigRegex regex = nullptr;
  onig_new(&regex, start, start + expression.size(), ONIG_OPTION_NONE, encoding, ONIG_SYNTAX_PERL, nullptr);
  return {regex, onig_free};
}

int Match(OnigRegex regex, std::string_view line, OnigRegion* region) {
  const auto* start = reinterpret_cast<const OnigUChar*>(line.data());
  return onig_match(regex, start, start + line.size(), start, region, ONIG_OPTION_NONE);
}

}  // namespace engines

#ifndef BASELINE
#include "race.hpp"

int main() {
  using namespace engines;
  const auto regex = Compile(kLogExpression), plain_regex = Plain(Compile)(kLogExpression);
  if (regex == nullptr) Fail("Oniguruma refuses the expression");
  const std::shared_ptr<OnigRegion> region(onig_region_new(), [](OnigRegion* own) { onig_region_free(own, 1); });

  const std::vector<std::string> lines = MakeLogLines();
  const auto each_line = [&](const auto& match, auto results) {
    for (std::size_t i = 0; i < lines.size(); ++i) {
      if (match(lines[i], region.get()) < 0) continue;
      for (std::size_t group = 0; group < kLogGroups; ++group)
        results[i][group] = {region->beg[group], region->end[group]};
    }
  };
  Race<Match, LogGroups>("Oniguruma", lines.size(), regex.get(), plain_regex.get(), each_line, WithStable{"1"});
}
#endif
