#pragma once

#include <boost/nowide/utf/utf.hpp>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace hotforge::detail {

/// Returns the text with U+FFFD in place of each invalid sequence.
inline std::string ValidUtf8(std::string_view text) {
  namespace utf = boost::nowide::utf;
  std::string valid;
  for (const char *at = text.data(), *const end = at + text.size(); at != end;) {
    const char* const start = at;
    if (utf::is_valid_codepoint(utf::utf_traits<char>::decode(at, end))) {
      valid.append(start, at);
      continue;
    }
    valid += "\xEF\xBF\xBD";
    // The decoder takes the byte that cut the sequence short, though that byte starts the next character.
    if (at - start > 1 && !utf::utf_traits<char>::is_trail(at[-1])) --at;
  }
  return valid;
}

/// Returns valid UTF-8 on one line, with nothing in it that a terminal would obey. Control characters are escaped as in
/// JSON, and the characters in `also` get a backslash.
inline std::string Escaped(std::string_view raw, std::string_view also = "") {
  const std::string text = ValidUtf8(raw);
  std::string out;
  for (std::size_t i = 0; i < text.size(); ++i) {
    auto code = static_cast<unsigned char>(text[i]);
    const bool c1_control = code == 0xC2 && static_cast<unsigned char>(text[i + 1]) < 0xA0;
    if (c1_control) code = static_cast<unsigned char>(text[++i]);
    if (code == '\n') {
      out += "\\n";
    } else if (code < 0x20 || code == 0x7F || c1_control) {
      constexpr std::string_view kDigits = "0123456789abcdef";
      out += {'\\', 'u', '0', '0', kDigits[code >> 4U], kDigits[code & 0xFU]};
    } else {
      if (also.find(text[i]) != std::string_view::npos) out += '\\';
      out += text[i];
    }
  }
  return out;
}

/// Prints `count / 10^digits`, exactly and in any locale.
inline std::string FixedPoint(std::uint64_t count, std::size_t digits) {
  std::string text = std::to_string(count);
  if (text.size() <= digits) text.insert(0, digits + 1 - text.size(), '0');
  return text.insert(text.size() - digits, 1, '.');
}

/// Returns the text as a JSON string.
inline std::string Quoted(std::string_view text) { return '"' + Escaped(text, "\"\\") + '"'; }

}  // namespace hotforge::detail
