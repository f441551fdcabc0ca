// A matcher whose helpers advance its cursor in the pattern through a reference. A pattern has characters and classes
// such as [a-z0-9]. Either may be followed by ?, * or +, which take all that they can and never give back.

#include <span>
#include <string>

#include "samples.hpp"

namespace engines {

/// Says whether `letter` fits the character or class at the cursor, and moves the cursor past that.
[[gnu::noinline]] bool Accepts(const char*& cursor, char letter) {
  if (*cursor != '[') return *cursor++ == letter;
  bool found = false;
  for (++cursor; *cursor != ']';) {
    const char first = *cursor++;
    char last = first;
    if (*cursor == '-') {
      last = cursor[1];
      cursor += 2;
    }
    found |= first <= letter && letter <= last;
  }
  ++cursor;
  return found;
}

/// Matches one item of the pattern with its repeat, and moves both cursors past it.
[[gnu::noinline]] bool MatchItem(const char*& cursor, const char*& text) {
  const char* const item = cursor;
  const bool found = Accepts(cursor, *text);
  if (found) ++text;
  const char repeat = *cursor;
  if (repeat != '?' && repeat != '*' && repeat != '+') return found;
  ++cursor;
  if (found && repeat != '?') {
    for (const char* again = item; Accepts(again, *text); again = item) ++text;
  }
  return found || repeat != '+';
}

/// Finds how long a start of each line matches, or -1.
void Match(const std::string& pattern, std::span<const std::string> lines, std::span<long> lengths) {
  const char* const end = pattern.data() + pattern.size();
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const char* text = lines[i].c_str();
    bool matches = true;
    for (const char* cursor = pattern.data(); matches && cursor != end;) matches = MatchItem(cursor, text);
    lengths[i] = matches ? text - lines[i].c_str() : -1;
  }
}

}  // namespace engines

#ifndef BASELINE
#include "race.hpp"

int main() {
  using namespace engines;
  const std::vector<std::string> lines = MakeLogLines();
  const std::string pattern = "[A-Z]+ /[a-z]+/[0-9]+[?]?[a-z=0-9]* [0-9]+ [0-9]+";
  Race<Match, long>(
      "matcher with a cursor by reference", lines.size(), pattern, pattern,
      [&](const auto& match, auto lengths) { match(lines, lengths); }, WithConst{"it folds"});
}
#endif
