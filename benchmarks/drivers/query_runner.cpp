// Hotforge's side of the race against DuckDB, which the script `against_duckdb` leads.
//
// It writes the example engine's rows to a CSV file. Then, for each name of a query that it reads from the standard
// input, it runs that query once, and prints a line with the seconds that the run took and the query's sums.
#include <absl/strings/numbers.h>

#include <chrono>
#include <cstdio>
#include <fstream>
#include <hotforge/cpu/backend.hpp>
#include <hotforge/cpu/kernel.hpp>
#include <hotforge/hotforge.hpp>
#include <iomanip>
#include <iostream>
#include <limits>
#include <map>

#include "query.hpp"

namespace {

using namespace engine;

constexpr int kExactDigits = std::numeric_limits<double>::max_digits10;

/// Writes the columns in the order of `Field`, with an empty cell for a null. Returns whether all was written.
bool WriteCsv(const Table& table, const char* path) {
  std::ofstream file(path);
  file << std::setprecision(kExactDigits);
  for (std::size_t row = 0; row < table.rows; ++row) {
    for (const Column& column : table.columns) {
      if (column.nulls.empty() || column.nulls[row] == 0) {
        if (!column.integers.empty()) file << column.integers[row];
        if (!column.reals.empty()) file << column.reals[row];
        if (!column.texts.empty()) file << column.texts[row];
      }
      file << (&column == &table.columns.back() ? '\n' : ',');
    }
  }
  return file.flush().good();
}

}  // namespace

int main(int argc, char** argv) {
  std::size_t rows = 0;
  if (argc != 3 || !absl::SimpleAtoi(argv[1], &rows))
    return std::fputs("Usage: query_runner ROWS CSV_FILE\n", stderr), 2;
  const Table table = GenerateLineItems(rows);
  if (!WriteCsv(table, argv[2])) return std::perror(argv[2]), 1;

  const auto date = [](std::int64_t day) { return std::make_shared<Parameter>(Value::Integer(day)); };
  const std::map<std::string, Query> queries{
      {"Q1", PricingSummary(date(2430))}, {"Q6", RevenueChange(date(731))}, {"Q19", DiscountedRevenue()}};
  hotforge::Cache cache(hotforge::cpu::Backend::Create().value());
  const auto execute = cache.Define<std::vector<double>(hotforge::Const<Query>, const Table&)>(
      "execute", hotforge::cpu::FromKernel<Execute>());

  std::cout << std::setprecision(kExactDigits);
  for (std::string name; std::cin >> name;) {
    const Query& query = queries.at(name);
    const auto start = std::chrono::steady_clock::now();
    const std::vector<double> sums = execute(query, table).value();
    std::cout << std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    for (const double sum : sums) std::cout << ' ' << sum;
    std::cout << '\n' << std::flush;
  }
}
