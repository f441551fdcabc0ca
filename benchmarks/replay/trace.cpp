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
    if (std::ranges::all_of(rows[i], &std::string::empty)) continue;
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
