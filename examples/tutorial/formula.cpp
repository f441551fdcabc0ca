#include "formula.hpp"

#include <utility>

namespace {

double Evaluate(const Node& node, const Row& row) {
  switch (node.op) {
    case Op::kNumber: return node.number;
    case Op::kColumn: return row[node.column];
    case Op::kAdd: return Evaluate(*node.left, row) + Evaluate(*node.right, row);
    case Op::kSubtract: return Evaluate(*node.left, row) - Evaluate(*node.right, row);
    case Op::kMultiply: return Evaluate(*node.left, row) * Evaluate(*node.right, row);
  }
  return 0;
}

Node Number(double number) { return {.op = Op::kNumber, .number = number}; }
Node Column(std::size_t column) { return {.op = Op::kColumn, .column = column}; }
Node Apply(Op op, Node left, Node right) {
  return {.op = op, .left = std::make_shared<Node>(std::move(left)), .right = std::make_shared<Node>(std::move(right))};
}

}  // namespace

double Total(const Node& formula, const Rows& rows) {
  double total = 0;
  for (const Row& row : rows) total += Evaluate(formula, row);
  return total;
}

Node Revenue(double fee) {
  const Node discounted = Apply(Op::kMultiply, Column(0), Apply(Op::kSubtract, Number(1), Column(1)));
  return Apply(Op::kAdd, Apply(Op::kMultiply, discounted, Apply(Op::kAdd, Number(1), Column(2))), Number(fee));
}

Rows MakeRows(std::size_t count) {
  Rows rows(count);
  for (std::size_t i = 0; i < count; ++i) {
    rows[i] = {static_cast<double>(i % 100), static_cast<double>(i % 4) / 16, static_cast<double>(i % 2) / 8};
  }
  return rows;
}
