#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// These read the preprocessor's directives in a text, but do not obey them. Any thread may call them.
namespace hotforge::cuda::detail {

/// Removes the UTF-8 byte order mark that some Windows editors put first, which NVRTC rejects.
inline std::string WithoutByteOrderMark(std::string text) {
  return text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text;
}

/// Something in a directive that may lead to a header. It is a plain value.
struct Mention {
  enum class Kind : std::uint8_t {
    kIncluded,  // `#include` names it.
    kProbed,    // A condition names it, as with `__has_include`.
    kNamed,     // A macro or `#include_next` names it.
    kPiece,     // It has no quotes or brackets, but macros could make it part of a name.
    kComputed,  // It has no name, and stands for a directive whose header is given by a macro.
  };

  Kind kind;
  std::string name{};
  bool is_quoted = false;
  // These are the offsets of the whole directive, without its line break.
  std::size_t begin = 0;
  std::size_t end = 0;
};

/// Returns the mentions in every branch of every condition, so it may find too many, but misses none.
std::vector<Mention> MentionsIn(std::string_view text);

/// Returns the length of the directives at the text's start, up to the last one that no condition encloses.
std::size_t LengthOfFirstDirectives(std::string_view text);

}  // namespace hotforge::cuda::detail
