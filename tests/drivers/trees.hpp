// Tree interpreters in four styles. Each has a function that draws a random program.
#pragma once

#include <hotforge/constants.hpp>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "machine.hpp"

namespace interpreters {

// Virtual nodes, some of them shared.
class Node {
 public:
  virtual ~Node() = default;
  virtual Value Run(Machine& machine) const = 0;
  virtual void List(hotforge::Constants& keep) const = 0;
  friend void HotforgeConstants(hotforge::Constants& keep, const Node& node) { node.List(keep); }
};
std::shared_ptr<const Node> RandomNodes(Dice& dice, int size);
Value RunNodes(const Node& root, Machine& machine);

// A C struct with a union, a `void*` for a function, and a flexible array.
struct Cell;
void HotforgeConstants(hotforge::Constants& keep, const Cell& cell);
std::shared_ptr<const Cell> RandomCells(Dice& dice, int size);
Value RunCells(const Cell* cell, Machine& machine);
struct Cell {
  enum class Tag : std::uint8_t { kNumber, kVariable, kApply, kChain } tag;
  union {
    std::int32_t number;
    std::uint16_t variable;
    void* function;
  };
  int count;
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wpedantic"
  void* operands[];
#pragma GCC diagnostic pop
};

// Variants that hold their children by value.
struct Term {
  struct Sum {
    std::vector<Term> terms;
    friend void HotforgeConstants(hotforge::Constants& keep, const Sum& sum) { keep(sum.terms); }
  };
  struct Choice {
    std::unique_ptr<Term> condition;
    std::unique_ptr<Term> chosen;
    std::optional<long> otherwise;
    friend void HotforgeConstants(hotforge::Constants& keep, const Choice& c) {
      keep(c.condition, c.chosen, c.otherwise);
    }
  };
  std::variant<double, std::string, std::pair<char, int>, Sum, Choice> form;
  friend void HotforgeConstants(hotforge::Constants& keep, const Term& term) { keep(term.form); }
};
Term RandomTerm(Dice& dice, int size);
Value RunTerm(const Term& term, Machine& machine);

// Nodes in one vector, which name their children by index. The last is the root.
struct Row {
  char operation;
  short left;
  short right;
  mutable unsigned visits;
  friend void HotforgeConstants(hotforge::Constants& keep, const Row& row) { keep(row.operation, row.left, row.right); }
};
std::vector<Row> RandomRows(Dice& dice, int size);
Value RunRows(const std::vector<Row>& rows, Machine& machine);

}  // namespace interpreters
