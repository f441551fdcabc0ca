#include "directives.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <optional>

namespace hotforge::cuda::detail {
namespace {

constexpr std::size_t kNone = std::string::npos;

bool IsInWord(char c) { return absl::ascii_isalnum(static_cast<unsigned char>(c)) || c == '_'; }

/// One line as the preprocessor sees it: joined at each backslash, and with a space for each comment.
struct Line {
  std::size_t begin;
  std::size_t end;  // It is where the line break starts.
  bool is_blank;
  std::optional<std::string> directive{};  // It is the word after `#`.
  std::string rest{};
};

/// Splits a text into such lines. One thread may use it at a time.
class LineReader {
 public:
  explicit LineReader(std::string_view text) : text_(text) {}

  [[nodiscard]] bool AtEnd() const { return at_ >= text_.size(); }
  [[nodiscard]] std::size_t offset() const { return std::min(at_, text_.size()); }

  Line Next() {
    const std::size_t begin = at_;
    ReadLine();
    absl::string_view rest = absl::StripAsciiWhitespace(line_);
    Line line{begin, offset(), rest.empty()};
    at_ += std::max<std::size_t>(BreakAt(offset()), 1);
    if (!absl::ConsumePrefix(&rest, "#") && !absl::ConsumePrefix(&rest, "%:")) return line;
    rest = absl::StripLeadingAsciiWhitespace(rest);
    const auto length = static_cast<std::size_t>(std::ranges::find_if_not(rest, IsInWord) - rest.begin());
    line.directive = std::string(rest.substr(0, length));
    line.rest = std::string(absl::StripLeadingAsciiWhitespace(rest.substr(length)));
    return line;
  }

 private:
  /// Returns the length of the line break there, or zero. To NVRTC, a carriage return alone is a space.
  [[nodiscard]] std::size_t BreakAt(std::size_t at) const {
    return text_.substr(at).starts_with("\r\n") ? 2 : text_.substr(at).starts_with('\n') ? 1 : 0;
  }

  /// Returns the next character, which is `\n` for any line break and at the end.
  char Peek() {
    while (!AtEnd() && text_[at_] == '\\' && BreakAt(at_ + 1) != 0) at_ += 1 + BreakAt(at_ + 1);
    if (AtEnd()) return '\n';
    return text_[at_] != '\r' ? text_[at_] : BreakAt(at_) != 0 ? '\n' : ' ';
  }

  char Take() {
    const char c = Peek();
    ++at_;
    return c;
  }

  void ReadLine() {
    line_.clear();
    while (Peek() != '\n') {
      const char c = Take();
      if (c == '/' && Peek() == '/') {
        while (Peek() != '\n') ++at_;
      } else if (c == '/' && Peek() == '*') {
        ++at_;
        while (!AtEnd() && (Take() != '*' || Peek() != '/')) continue;
        ++at_;
        line_ += ' ';
      } else if (c == '<' && AwaitsHeaderName()) {
        for (line_ += c; Peek() != '\n' && line_.back() != '>';) line_ += Take();
      } else if (c == '"' && IsRawPrefix(LastWord())) {
        SkipRawString();
      } else if (c == '"' || (c == '\'' && !IsNumber(LastWord()))) {
        ReadLiteral(c);
      } else {
        line_ += c;
      }
    }
  }

  /// No comment starts inside the brackets around such a name.
  [[nodiscard]] bool AwaitsHeaderName() const {
    const std::string_view before = std::string_view(line_).substr(0, line_.find_last_not_of(" \t(") + 1);
    return before.ends_with("__has_include") || before.ends_with("__has_include_next");
  }

  /// A number may have apostrophes in it.
  [[nodiscard]] std::string_view LastWord() const {
    const auto before = std::find_if_not(line_.rbegin(), line_.rend(), [](char c) { return IsInWord(c) || c == '\''; });
    return {before.base(), line_.end()};
  }
  static bool IsNumber(std::string_view word) { return word.find_first_of("0123456789") == 0; }
  static bool IsRawPrefix(std::string_view word) {
    return word == "R" || word == "LR" || word == "uR" || word == "UR" || word == "u8R";
  }

  /// A literal that is not closed, as in `#error don't`, ends with its line.
  void ReadLiteral(char quote) {
    line_ += quote;
    while (Peek() != '\n') {
      line_ += Take();
      if (line_.back() == quote) break;
      if (line_.back() == '\\' && Peek() != '\n') line_ += Take();
    }
    line_ += ' ';
  }

  void SkipRawString() {
    constexpr std::size_t kLongestDelimiter = 16;
    const std::size_t open = text_.substr(at_, kLongestDelimiter + 1).find('(');
    if (open == kNone) return ReadLiteral('"');
    const std::string close = absl::StrCat(")", std::string(text_.substr(at_, open)), "\"");
    at_ = std::min(text_.find(close, at_), text_.size()) + close.size();
    line_ += ' ';
  }

  std::string_view text_;
  std::size_t at_ = 0;
  std::string line_;
};

/// Returns the name in quotes or brackets at the text's start.
std::optional<std::string> NameAt(std::string_view text) {
  if (!text.starts_with('"') && !text.starts_with('<')) return std::nullopt;
  const std::size_t end = text.find(text[0] == '"' ? '"' : '>', 1);
  return end != kNone ? std::optional(std::string(text.substr(1, end - 1))) : std::nullopt;
}

bool IsInPath(char c) { return IsInWord(c) || c == '.' || c == '/' || c == '-' || c == '+'; }

/// Adds each name in quotes or brackets as a `kind`, and each bare word that looks like a path as a piece.
void AddNames(std::string_view text, Mention::Kind kind, std::vector<Mention>& mentions) {
  for (std::size_t at = 0; at < text.size();) {
    const std::string_view rest = text.substr(at);
    const std::optional<std::string> name = NameAt(rest);
    if (name) mentions.push_back({kind, *name, rest[0] == '"'});
    const std::string_view word(rest.begin(), std::ranges::find_if_not(rest, IsInPath));
    // After a parenthesis, a slash divides or goes on with a path, and does not start one.
    const std::size_t skipped = at > 0 && (text[at - 1] == ')' || text[at - 1] == ']') && word.starts_with('/') ? 1 : 0;
    if (word.find_first_of("./", skipped) != kNone)
      mentions.push_back({Mention::Kind::kPiece, std::string(word.substr(skipped))});
    at += name && rest[0] == '"' ? name->size() + 2 : std::max<std::size_t>(word.size(), 1);
  }
}

bool ProbesByMacro(std::string_view condition) {
  constexpr std::string_view kProbe = "__has_include";
  for (std::size_t at = 0; (at = condition.find(kProbe, at)) != kNone; at += kProbe.size()) {
    const std::size_t open = condition.find_first_not_of(" \t_next", at + kProbe.size());
    if (open == kNone || condition[open] != '(') continue;
    const std::size_t name = condition.find_first_not_of(" \t", open + 1);
    if (name != kNone && !NameAt(condition.substr(name))) return true;
  }
  return false;
}

}  // namespace

std::vector<Mention> MentionsIn(std::string_view text) {
  using Kind = Mention::Kind;
  std::vector<Mention> mentions;
  for (LineReader reader(text); !reader.AtEnd();) {
    const Line line = reader.Next();
    const bool is_include = line.directive == "include" || line.directive == "import";
    if (is_include || line.directive == "include_next") {
      const std::optional<std::string> name = NameAt(line.rest);
      const Kind kind = !name ? Kind::kComputed : is_include ? Kind::kIncluded : Kind::kNamed;
      mentions.push_back({kind, name.value_or(""), line.rest.starts_with('"'), line.begin, line.end});
      if (!name) AddNames(line.rest, Kind::kNamed, mentions);
    } else if (line.directive == "if" || line.directive == "elif") {
      if (ProbesByMacro(line.rest)) mentions.push_back({Kind::kComputed});
      AddNames(line.rest, Kind::kProbed, mentions);
    } else if (line.directive == "define") {
      AddNames(line.rest, absl::StrContains(line.rest, "__has_include") ? Kind::kProbed : Kind::kNamed, mentions);
    }
  }
  return mentions;
}

std::size_t LengthOfFirstDirectives(std::string_view text) {
  std::size_t length = 0;
  int depth = 0;
  for (LineReader reader(text); !reader.AtEnd();) {
    const Line line = reader.Next();
    if (line.is_blank) continue;
    if (!line.directive) break;
    depth += line.directive->starts_with("if") ? 1 : line.directive == "endif" ? -1 : 0;
    if (depth == 0) length = reader.offset();
  }
  return length;
}

}  // namespace hotforge::cuda::detail
