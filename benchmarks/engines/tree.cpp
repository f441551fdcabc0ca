// An expression tree over columns of doubles, whose nodes choose their operation by a switch.

#include <cstdint>
#include <memory>
#include <span>

#include "samples.hpp"

namespace engines {

struct Node {
  enum class Kind : std::uint8_t { kNumber, kColumn, kAdd, kSubtract, kMultiply };

  Kind kind = Kind::kNumber;
  double number = 0;
  const double* column = nullptr;
  std::unique_ptr<Node> left, right;
};

double Eval(const Node& node, std::size_t row) {
  switch (node.kind) {
    case Node::Kind::kNumber: return node.number;
    case Node::Kind::kColumn: return node.column[row];
    case Node::Kind::kAdd: return Eval(*node.left, row) + Eval(*node.right, row);
    case Node::Kind::kSubtract: return Eval(*node.left, row) - Eval(*node.right, row);
    case Node::Kind::kMultiply: return Eval(*node.left, row) * Eval(*node.right, row);
  }
  return 0;
}

void EvalRows(const Node& root, std::span<double> results) {
  for (std::size_t row = 0; row < results.size(); ++row) results[row] = Eval(root, row);
}

}  // namespace engines

#ifndef BASELINE
#include "race.hpp"

namespace engines {

void HotforgeConstants(hotforge::Constants& keep, const Node& node) {
  keep(node.kind, node.number, node.column, node.left, node.right);
}

namespace {

/// Returns a full tree. About a quarter of its leaves are numbers.
std::unique_ptr<Node> Grow(int depth, std::span<const std::vector<double>> columns, std::mt19937& random) {
  constexpr std::array kOperations{Node::Kind::kAdd, Node::Kind::kSubtract, Node::Kind::kMultiply};
  auto node = std::make_unique<Node>();
  if (depth > 0) {
    node->kind = kOperations[random() % kOperations.size()];
    node->left = Grow(depth - 1, columns, random);
    node->right = Grow(depth - 1, columns, random);
  } else if (random() % 4 == 0) {
    node->number = std::uniform_real_distribution(1.0, 2.0)(random);
  } else {
    node->kind = Node::Kind::kColumn;
    node->column = columns[random() % columns.size()].data();
  }
  return node;
}

}  // namespace
}  // namespace engines

int main() {
  using namespace engines;
  constexpr std::size_t kRows = 4000;
  const std::array columns{MakeNumbers(kRows, 1), MakeNumbers(kRows, 2), MakeNumbers(kRows, 3), MakeNumbers(kRows, 4)};
  std::mt19937 random(1);
  const std::unique_ptr<Node> root = Grow(4, columns, random);

  const auto each_row = [](const auto& eval, auto results) {
    for (std::size_t row = 0; row < kRows; ++row) results[row] = eval(row);
  };
  Race<Eval, double>("tree of 31 nodes, a call a row", kRows, *root, *root, each_row, WithConst{}, WithStable{"4"});
  Race<EvalRows, double>(
      "tree of 31 nodes, in bulk", kRows, *root, *root, [](const auto& eval, auto results) { eval(results); },
      WithConst{}, WithStable{"40"});
}
#endif
