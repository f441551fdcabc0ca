#include "trace.hpp"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>
#include <csv.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <hotforge/detail/base/text.hpp>
#include <map>
#include <span>

namespace bench {
namespace {

using hotforge::detail::Quoted;
using Row = std::vector<std::string>;

constexpr std::uintmax_t kMostBytes = 256 << 20;
constexpr std::uint64_t kMostCalls = 100'000'000;

absl::Status InputError(const auto&... words) { return absl::InvalidArgumentError(absl::StrCat(words...)); }

absl::StatusOr<std::vector<Row>> ReadRows(const std::string& path, char delimiter) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error) return InputError(error.message());
  if (size > kMostBytes) return InputError("it is larger than 256 MiB");
  std::string bytes(size, '\0');
  if (!std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes)))
    return InputError("it cannot be read");
  if (bytes.find('\0') != std::string::npos)
    return InputError("it has NUL bytes, as UTF-16 and workbooks do; save it as CSV UTF-8");
  const absl::string_view text = absl::StripPrefix(bytes, "\xEF\xBB\xBF");

  std::vector<Row> rows(1);
  const auto add_cell = [](void* cell, std::size_t length, void* all) {
    static_cast<std::vector<Row>*>(all)->back().emplace_back(
        absl::StripAsciiWhitespace({static_cast<const char*>(cell), length}));
  };
  const auto end_row = [](int /*terminator*/, void* all) { static_cast<std::vector<Row>*>(all)->emplace_back(); };
  csv_parser parser{};
  csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI);
  const absl::Cleanup free_parser = [&] { csv_free(&parser); };
  csv_set_delim(&parser, static_cast<unsigned char>(delimiter));
  if (csv_parse(&parser, text.data(), text.size(), add_cell, end_row, &rows) != text.size() ||
      csv_fini(&parser, add_cell, end_row, &rows) != 0) {
    return InputError("row ", rows.size(), " has a stray or unclosed quote, or --delimiter is wrong");
  }
  return rows;
}

/// Finds the column that has exactly this name, or else the only one that has it in another case of ASCII letters.
absl::StatusOr<std::size_t> FindColumn(const Row& header, const std::string& name) {
  const bool exact = std::ranges::count(header, name) != 0;
  const auto matches = [&](const std::string& cell) {
    return exact ? cell == name : absl::EqualsIgnoreCase(cell, name);
  };
  const auto count = std::ranges::count_if(header, matches);
  if (count == 1) return static_cast<std::size_t>(std::ranges::find_if(header, matches) - header.begin());
  const auto quoted = [](std::string* out, const std::string& cell) { out->append(Quoted(cell.substr(0, 80))); };
  return InputError(count == 0 ? "no column is named " : "several columns are named ", Quoted(name),
                    count != 0 && !exact ? " if letter case is ignored, so give the exact name" : "",
                    "; the first row has ", header.empty() ? "nothing" : absl::StrJoin(header, ", ", quoted),
                    header.size() == 1 ? "; is --delimiter right?" : "");
}

absl::StatusOr<std::uint64_t> NumberIn(const std::string& cell, std::size_t row, const std::string& column) {
  if (const auto number = WholeNumber(cell)) return *number;
  return InputError("row ", row, ": ", Quoted(column), " is ", Quoted(cell.substr(0, 80)),
                    ", not a whole number without separators");
}

bool IsBlank(const Row& row) { return std::ranges::all_of(row, &std::string::empty); }

/// The calls that one row stands for. That is one call with `key`, or with `--steps`, `calls` calls whose keys count up
/// from `first`; `key` is then empty.
struct CallSeries {
  Row key;
  std::uint64_t first = 0;
  std::uint64_t calls = 1;
};

absl::StatusOr<std::vector<CallSeries>> SeriesIn(const std::vector<Row>& rows, const Columns& columns) {
  Row names = columns.keys;
  if (!columns.steps.empty()) names.push_back(columns.steps);
  std::vector<std::size_t> places;
  for (const std::string& name : names) {
    const auto place = FindColumn(rows.front(), name);
    if (!place.ok()) return place.status();
    places.push_back(*place);
  }
  std::vector<CallSeries> all_series;
  std::uint64_t calls = 0;
  for (std::size_t i = 1; i < rows.size(); ++i) {
    if (IsBlank(rows[i])) continue;
    if (rows[i].size() > rows[0].size()) return InputError("row ", i + 1, " has more cells than there are columns");
    CallSeries& series = all_series.emplace_back();
    for (const std::size_t place : places) {
      if (place >= rows[i].size() || rows[i][place].empty())
        return InputError("row ", i + 1, " has no ", Quoted(rows[0][place]));
      series.key.push_back(rows[i][place]);
    }
    if (!columns.steps.empty()) {
      const auto first = NumberIn(series.key[0], i + 1, names[0]);
      const auto steps = NumberIn(series.key[1], i + 1, names[1]);
      if (!first.ok() || !steps.ok()) return first.ok() ? steps.status() : first.status();
      series = {{}, *first, *steps};
    }
    calls += series.calls;
    if (calls > kMostCalls) return InputError("it has more than 100 million calls");
  }
  if (calls == 0) return InputError("it has no calls");
  return all_series;
}

/// One row's cell in a key column. Rows count from 1.
struct Key {
  std::size_t row;
  const std::string* text;
};

/// Tells `374`, `-1.5` and `[3, 4]` from `Total`, `(tokens)` and `f32`.
bool IsNumeric(const Key& key) {
  const auto first = std::ranges::find_if(*key.text, absl::ascii_isalnum);
  return first != key.text->end() && absl::ascii_isdigit(static_cast<unsigned char>(*first));
}

/// Returns the first or the last of the keys, if it is the sum of the others. That takes three others above zero, since
/// short traces such as 4, 4, 8 would match by chance.
std::optional<Key> FindTotal(const std::vector<Key>& keys) {
  std::uint64_t sum = 0;
  std::size_t above_zero = 0;
  for (const Key& key : keys) {
    const std::uint64_t number = WholeNumber(*key.text).value_or(0);
    sum += number;
    if (number > 0) ++above_zero;
  }
  if (above_zero <= 3) return std::nullopt;
  for (const Key& key : {keys.front(), keys.back()}) {
    if (2 * WholeNumber(*key.text).value_or(0) == sum) return key;
  }
  return std::nullopt;
}

/// Describes the keys of a column that are unlike the rest, if it has any: words among numbers, numbers among words,
/// and a total. Every row that is not blank must have a cell in the column.
std::optional<std::string> DescribeOddKeys(const std::vector<Row>& rows, std::size_t column) {
  std::vector<Key> numbers;
  std::vector<Key> words;
  for (std::size_t i = 1; i < rows.size(); ++i) {
    if (IsBlank(rows[i])) continue;
    const Key key{i + 1, &rows[i][column]};
    (IsNumeric(key) ? numbers : words).push_back(key);
  }
  const std::size_t count = numbers.size() + words.size();
  const bool mostly_numbers = numbers.size() >= words.size();
  std::vector<Key>& odd = mostly_numbers ? words : numbers;
  if (const auto total = mostly_numbers ? FindTotal(numbers) : std::nullopt) odd.push_back(*total);
  if (odd.empty()) return std::nullopt;

  constexpr std::size_t kMostShown = 3;
  std::ranges::sort(odd, {}, &Key::row);
  const auto show = [](std::string* out, const Key& key) {
    absl::StrAppend(out, Quoted(key.text->substr(0, 80)), " in row ", key.row);
  };
  return absl::StrCat(
      odd.size(), " of ", count, " keys in ", Quoted(rows[0][column]), odd.size() == 1 ? " is" : " are",
      " not like the rest (", absl::StrJoin(std::span(odd).first(std::min(odd.size(), kMostShown)), ", ", show),
      odd.size() > kMostShown ? ", ..." : "", "); every row is replayed, so delete any row of totals or units");
}

}  // namespace

std::optional<std::uint64_t> WholeNumber(const std::string& cell) {
  double number = 0;
  if (!absl::SimpleAtod(cell, &number) || number < 0 || number > 1e15 || number != std::floor(number))
    return std::nullopt;
  return static_cast<std::uint64_t>(number);
}

absl::StatusOr<Trace> ReadTrace(const std::string& path, const Columns& columns) {
  if (!columns.steps.empty() && columns.keys.size() != 1) return InputError("--steps needs exactly one --key");
  const auto rows = ReadRows(path, columns.delimiter);
  const auto all_series = rows.ok() ? SeriesIn(*rows, columns) : rows.status();
  if (!all_series.ok()) return InputError(path, ": ", all_series.status().message());
  Trace trace;
  for (const std::string& name : columns.keys) {
    if (const auto odd = DescribeOddKeys(*rows, FindColumn(rows->front(), name).value()))
      trace.warnings.push_back(absl::StrCat(path, ": ", *odd));
  }
  std::map<Row, std::uint32_t> numbers;
  for (const CallSeries& series : *all_series) {
    for (std::uint64_t i = 0; i < series.calls; ++i) {
      const auto [known, is_new] =
          numbers.try_emplace(series.key.empty() ? Row{std::to_string(series.first + i)} : series.key,
                              static_cast<std::uint32_t>(numbers.size()));
      if (is_new) trace.signatures.push_back(known->first);
      trace.calls.push_back(known->second);
    }
  }
  return trace;
}

}  // namespace bench
