#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace bench {

/// Says which columns of a CSV file describe the calls, and what separates its cells.
struct Columns {
  /// The columns that together make up a call's signature.
  std::vector<std::string> keys;
  /// If set, this column says how many calls a row stands for. The row's one key rises by 1 with each, as the length
  /// does when a model generates text.
  std::string steps{};
  char delimiter = ',';
};

/// A sequence of calls, in the order of the file.
struct Trace {
  /// Each call's signature, numbered by first appearance.
  std::vector<std::uint32_t> calls;
  /// Each signature's cells.
  std::vector<std::vector<std::string>> signatures;
  /// A sentence for each key column that has keys unlike the rest, as a row of totals or of units has. Such rows still
  /// count as calls, since only the file's owner can tell.
  std::vector<std::string> warnings;
};

/// Parses a whole number. It accepts 374.00, which is how a spreadsheet may write 374.
std::optional<std::uint64_t> WholeNumber(const std::string& cell);

/// Reads a CSV file whose first row names its columns. A name's letter case matters only where two columns differ in
/// nothing else.
absl::StatusOr<Trace> ReadTrace(const std::string& path, const Columns& columns);

}  // namespace bench
