#include "spellings.hpp"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>
#include <concepts>

namespace hotforge::cuda::detail {
namespace {

/// Says whether `accepts(before, after)` holds for the text on each side of some use of `word`.
bool HasWord(std::string_view text, std::string_view word,
             const std::predicate<std::string_view, std::string_view> auto& accepts) {
  const auto is_in_word = [text](std::size_t at) {
    return at < text.size() && (absl::ascii_isalnum(static_cast<unsigned char>(text[at])) || text[at] == '_');
  };
  for (std::size_t at = 0; (at = text.find(word, at)) != std::string_view::npos; at += word.size()) {
    if (!is_in_word(at - 1) && !is_in_word(at + word.size()) &&
        accepts(text.substr(0, at), text.substr(at + word.size())))
      return true;
  }
  return false;
}

bool Contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

bool MayBeStaticLocal(std::string_view before, std::string_view after) {
  const std::string_view line = before.substr(before.rfind('\n') + 1);
  const std::size_t end = after.find_first_of(";=[{(");
  if (line.empty() || Contains(line, "//") || end == std::string_view::npos || after[end] == '(') return false;
  const std::string_view type = after.substr(0, end);
  return !Contains(type, " constexpr ") && !Contains(type, "__shared__") &&
         (!Contains(type, " const ") || Contains(type, "*"));
}

}  // namespace

Spellings Spellings::In(std::string_view text) {
  const auto is_attribute = [text](std::string_view name) {
    // `block_size` is also a common name for a variable.
    return HasWord(text, name, [name](std::string_view /*before*/, std::string_view after) {
      return name != "block_size" || after.find_first_not_of(" \t\r\n") == after.find('(');
    });
  };
  constexpr std::array kAttributeNames{"launch_bounds", "cluster_dims", "maxnreg", "block_size", "grid_constant"};
  return {std::ranges::any_of(kAttributeNames, is_attribute), HasWord(text, "static", MayBeStaticLocal),
          Contains(text, "__restrict"), Contains(text, "hotforge")};
}

void Spellings::Add(const Spellings& other) {
  attribute |= other.attribute;
  static_local |= other.static_local;
  restricted |= other.restricted;
  constants |= other.constants;
}

}  // namespace hotforge::cuda::detail
