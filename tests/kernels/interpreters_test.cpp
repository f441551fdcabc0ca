// Interpreters in kernels. Their IR runs on the CPU here, against the IR with no constants.
#include <array>
#include <numeric>
#include <random>
#include <vector>

#include "../../examples/dataframe/evaluation.hpp"
#include "../../examples/dataframe/queries.hpp"
#include "checks.hpp"
#include "folded.hpp"
#include "kernels.hpp"

namespace test::kernels {
namespace {

using dataframe::Expression;

/// Returns the folded code, once it has given the interpreter's answers. `answers` has those of the first rows.
template <class Result>
Folded CheckQuery(const Expression& expression, std::array<Result, 4000>& answers) {
  static const dataframe::Lines kLines(answers.size());
  dataframe::Table table{};
  const void** next = table.columns;
  for (const auto& column : kLines.whole) *next++ = column.data();
  for (const auto& column : kLines.real) *next++ = column.data();
  const std::vector<dataframe::Instruction> code = expression.Compile();
  const int count = static_cast<int>(code.size());
  const Folded folded = Folded::Of<dataframe::Evaluate<Result>, dataframe::Evaluation<Result>>(
      {}, table, std::span(code), count, nullptr, 0);
  folded.CheckSame(answers, table, code.data(), count, answers.data(), std::ssize(answers));
  CHECK_MESSAGE((folded.code.unread_parameters == std::vector<std::uint32_t>{1, 2}), folded.code.not_folded);
  return folded;
}

TEST_CASE("a dataframe's evaluator folds to a load for each column, with no slots left") {
  std::array<bool, 4000> mask{};
  const Folded filter = CheckQuery(dataframe::IsDiscounted(), mask);
  CHECK((filter.Count("ld.global") == 3 && filter.Count(".shared") == 0 && std::ranges::count(mask, true) > 10));
  const Folded with_jumps = CheckQuery(dataframe::IsPromoted(), mask);
  CHECK_MESSAGE((with_jumps.Count(".shared") == 0 && std::ranges::count(mask, true) > 3), with_jumps.code.ptx);
  std::array<double, 4000> column{};
  const Folded projection = CheckQuery(dataframe::Charge(), column);
  CHECK((projection.Count("ld.global") == 3 && projection.Count(".shared") == 0));
  const dataframe::Lines lines(column.size());
  CHECK(column[9] == lines.real[1][9] * (1 - lines.real[2][9]) * (1 + lines.real[3][9]));
}

Expression RandomNumber(std::minstd_rand& random, int depth) {
  if (depth == 0 && random() % 3 == 0) return static_cast<double>(random() % 100) / 8;
  if (depth == 0) return Of(static_cast<dataframe::Column>(dataframe::kQuantity + random() % 4));
  const Expression a = RandomNumber(random, depth - 1);
  const Expression b = RandomNumber(random, static_cast<int>(random() % static_cast<unsigned>(depth)));
  return std::array{a + b, a - b, a * b, a / (b * b + 1.0)}.at(random() % 4);
}

Expression RandomCondition(std::minstd_rand& random, int depth) {
  if (depth == 0) {
    const Expression a = RandomNumber(random, 1);
    return a < RandomNumber(random, 1);
  }
  const Expression a = RandomCondition(random, depth - 1);
  const Expression b = RandomCondition(random, depth - 1);
  return std::array{a & b, a | b, a && b, Equal(a, b)}.at(random() % 4);
}

TEST_CASE("random expressions give the evaluator's own bits") {
  std::minstd_rand random(7);
  for (int round = 0; round < 8; ++round) {
    std::array<bool, 4000> mask{};
    CheckQuery(RandomCondition(random, 3), mask);
    std::array<double, 4000> column{};
    CheckQuery(RandomNumber(random, 5), column);
  }
}

/// Returns the folded code, once all its threads have met at each collective and have given the interpreter's answers.
Folded CheckWarp(const std::vector<int>& code) {
  const Folded folded =
      Folded::Of<Warp, absl::Status(Launch, Const<std::vector<int>>, unsigned*, int)>({}, code, nullptr, 0);
  std::vector<unsigned> values(Emulator::kLanes);
  std::iota(values.begin(), values.end(), 0U);
  folded.CheckSame(values, code.data(), values.data(), 3);
  return folded;
}

TEST_CASE("barriers, shuffles and votes are copied where every thread comes to the same copy") {
  const Folded folded = CheckWarp(
      {kShuffle, 1, kSkipIfOdd, 1, kMultiply, 3, kRotate, 5, kVote, 2, kShuffle, 4, kRotate, 1, kRepeat, 5, kEnd});
  CHECK_MESSAGE(folded.code.unread_parameters == std::vector<std::uint32_t>{0}, folded.code.not_folded);
  CHECK((folded.Count("shfl.sync") >= 2 && folded.Count("vote.sync") >= 1 && folded.Count("bar.sync") >= 4));
}

TEST_CASE("an interpreter stays one where its threads come to a barrier, a shuffle or a vote from different places") {
  for (const int collective : {kShuffle, kVote, kRotate}) {
    const Folded folded =
        CheckWarp({kSkipIfOdd, 3, kAdd, 10, collective, 1, kSkip, 2, kMultiply, 7, collective, 1, kEnd});
    CHECK(folded.code.unread_parameters.empty());
    CHECK(folded.code.warning.starts_with("only the kernel's numbers are folded"));
  }
}

TEST_CASE("random programs of the warp's machine keep their threads together") {
  std::minstd_rand random(3);
  int folded = 0;
  for (int round = 0; round < 24; ++round) {
    std::vector<int> code;
    for (int step = 0; step < 6; ++step) {
      const auto op = static_cast<int>(random() % kSkipIfOdd);
      const auto operand = static_cast<int>(1 + random() % 7);
      const auto shape = random() % 8;
      if (shape == 0) code.insert(code.end(), {kSkipIfOdd, 3, op, operand, kAdd, 5, kSkip, 1});
      if (shape == 1) code.insert(code.end(), {kSkipIfOdd, 1, kMultiply, operand});
      code.insert(code.end(), {op, operand});
    }
    if (round % 2 == 0) code.insert(code.end(), {kRepeat, static_cast<int>(code.size() / 2)});
    code.push_back(kEnd);
    folded += CheckWarp(code).code.warning.empty() ? 1 : 0;
  }
  CHECK((folded >= 10 && folded < 24));
}

}  // namespace
}  // namespace test::kernels
