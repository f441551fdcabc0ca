#include "variable_layout.hpp"

#include <absl/strings/numbers.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <string>

namespace hotforge::cuda::detail {
namespace {

std::optional<std::uint64_t> IntegerIn(std::string_view token, int base = 0) {
  const std::string text(token.substr(0, token.size() - (token.ends_with('U') ? 1 : 0)));
  char* end = nullptr;
  const std::uint64_t number = std::strtoull(text.c_str(), &end, base);
  return !text.empty() && *end == '\0' ? std::optional(number) : std::nullopt;
}

/// Returns the bits of a number in `text`, which has no spaces. The real numbers that NVRTC writes are bits already.
std::optional<std::uint64_t> BitsOf(const std::string& text, std::string_view type) {
  const bool is_bits = text.size() > 2 && text[0] == '0' && std::strchr("fFdD", text[1]) != nullptr;
  if (!type.starts_with(".f")) return IntegerIn(text);
  if (is_bits && type == (text.size() == 10 ? ".f32" : ".f64")) return IntegerIn(text.substr(2), 16);
  double real = 0;
  if (!absl::SimpleAtod(text, &real) || type == ".f16") return std::nullopt;
  return type == ".f32" ? std::bit_cast<std::uint32_t>(static_cast<float>(real)) : std::bit_cast<std::uint64_t>(real);
}

/// Appends one element: a number, an address such as `generic(x)+4`, or one byte of that, as `0xFF00(generic(x)+4)`.
bool AddElement(Tokens tokens, std::string_view type, std::size_t size,
                const std::map<std::string_view, std::uint32_t>& numbers, Variable& variable) {
  const auto target = std::ranges::find_if(tokens, [&](std::string_view token) { return numbers.contains(token); });
  std::optional<std::uint64_t> bits = 0;
  if (target == tokens.end()) {
    std::string text;
    for (const std::string_view token : tokens) text += token;
    bits = BitsOf(text, type);
  } else {
    const auto sign =
        std::find_if(target, tokens.end(), [](std::string_view token) { return token == "+" || token == "-"; });
    std::string addend = sign == tokens.end() ? "0" : "";
    for (auto token = sign; token != tokens.end() && *token != ")"; ++token) addend += *token;
    const std::optional<std::uint64_t> added = IntegerIn(addend.starts_with("+-") ? addend.substr(1) : addend);
    if (!added) return false;
    const int shift = std::countr_zero(IntegerIn(tokens[0]).value_or(1));
    variable.links.push_back({variable.initial.size(), size, numbers.at(*target), *added, shift});
  }
  if (bits) variable.initial.append(reinterpret_cast<const char*>(&*bits), size);
  return bits.has_value();
}

}  // namespace

std::optional<Variable> LayoutOf(const PtxItem& declaration, const std::map<std::string_view, std::uint32_t>& numbers) {
  const auto name = std::ranges::find(declaration.head, declaration.name);
  if (name == declaration.head.begin() || declaration.Has(",")) return std::nullopt;
  const std::string_view type = name[-1];
  const std::size_t element = type.size() > 2 ? IntegerIn(type.substr(2)).value_or(0) / 8 : 0;
  if (element == 0 || element > sizeof(std::uint64_t)) return std::nullopt;

  Variable variable{.size = element * (declaration.Has(".v4")   ? 4
                                       : declaration.Has(".v2") ? 2
                                                                : 1),
                    .is_managed = declaration.Has(".managed")};
  if (declaration.Has(".align"))
    variable.alignment =
        std::max<std::size_t>(IntegerIn(std::ranges::find(declaration.head, ".align")[1]).value_or(1), 1);
  for (const std::string_view token : Tokens(name + 1, declaration.head.end())) {
    if (token != "[" && token != "]") variable.size *= IntegerIn(token).value_or(0);
  }

  std::vector<std::string_view> value;
  for (const std::string_view token : declaration.rest) {
    if (token == "," || token == ";") {
      if (!value.empty() && !AddElement(value, type, element, numbers, variable)) return std::nullopt;
      value.clear();
    } else if (token != "=" && token != "{" && token != "}") {
      value.push_back(token);
    }
  }
  // An array with no length is as long as its value. Rows that are cut short would leave gaps, which are not read here.
  if (declaration.head.end() - name == 3) variable.size = variable.initial.size();
  const bool has_rows = std::ranges::count(declaration.rest, "{") > 1;
  if (variable.size == 0 || variable.initial.size() > variable.size ||
      (has_rows && variable.initial.size() != variable.size)) {
    return std::nullopt;
  }
  return variable;
}

}  // namespace hotforge::cuda::detail
