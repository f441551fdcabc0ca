// SQLite's virtual machine, with a call of sqlite3_step for each row of a query.

#include <sqlite3.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

namespace engines {

/// Fills a database in memory, and prepares a query that has `rows` rows. The result owns the database too.
std::shared_ptr<sqlite3_stmt> Prepare(std::size_t rows) {
  sqlite3* database = nullptr;
  sqlite3_open(":memory:", &database);
  const std::string fill =
      "CREATE TABLE items AS WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers LIMIT " +
      std::to_string(2 * rows) + ") SELECT n AS id, n * 7919 % 1000 AS price, n * 31 % 17 AS amount FROM numbers";
  sqlite3_exec(database, fill.c_str(), nullptr, nullptr, nullptr);
  sqlite3_stmt* query = nullptr;
  sqlite3_prepare_v2(database,
                     "SELECT CASE WHEN amount > 8 THEN price * amount - 50 ELSE price * amount + id END "
                     "FROM items WHERE id % 2 = 0 AND price >= 0",
                     -1, &query, nullptr);
  return {query, [database](sqlite3_stmt* own) {
            sqlite3_finalize(own);
            sqlite3_close(database);
          }};
}

/// Returns the next row's number. After the last row it returns nothing, and the query starts again.
std::optional<std::int64_t> Step(sqlite3_stmt* query) {
  if (sqlite3_step(query) != SQLITE_ROW) return std::nullopt;
  return sqlite3_column_int64(query, 0);
}

}  // namespace engines

#ifndef BASELINE
#include "race.hpp"

int main() {
  using namespace engines;
  constexpr std::size_t kRows = 2000;
  const auto query = Prepare(kRows), plain_query = Plain(Prepare)(kRows);
  if (query == nullptr) Fail("SQLite refuses the query");
  const auto each_row = [](const auto& step, auto results) {
    for (std::int64_t& result : results) result = step().value_or(-1);
    if (step()) Fail("the query has too many rows");
  };
  Race<Step, std::int64_t>("sqlite3_step", kRows, query.get(), plain_query.get(), each_row, WithStable{"1"});
}
#endif
