#pragma once

#include <hotforge/constants.hpp>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "table.hpp"

// An expression is a tree of virtual nodes, and is evaluated one row at a time. All that Hotforge adds to a node is the
// line that lists its constant members.
namespace engine {

class Expression {
 public:
  virtual ~Expression() = default;
  [[nodiscard]] virtual Value Evaluate(const Table& table, std::size_t row) const = 0;

  virtual void List(hotforge::Constants& keep) const = 0;
  friend void HotforgeConstants(hotforge::Constants& keep, const Expression& node) { node.List(keep); }
};

using Tree = std::shared_ptr<const Expression>;

/// A value that is bound after the query has been planned. Binding another needs no new code.
class Parameter final : public Expression {
 public:
  explicit Parameter(Value value) : type_(value.type), value_(value) {}
  void Bind(Value value) { *this = Parameter(value); }

  [[nodiscard]] Value Evaluate(const Table& table, std::size_t row) const override;
  void List(hotforge::Constants& keep) const override { keep(type_); }

 private:
  Type type_;
  Value value_;
};

enum class Operator : std::uint8_t { kAdd, kSubtract, kMultiply, kDivide };
enum class Order : std::uint8_t { kLess, kLessOrEqual, kEqual, kGreaterOrEqual, kGreater };

Tree ColumnAt(std::size_t index, Type type, bool nullable = false);
Tree Literal(Value value);
/// Dividing by zero throws `std::domain_error`.
Tree Compute(Tree left, Operator operation, Tree right);
Tree Compare(Tree left, Order order, Tree right);
Tree And(std::vector<Tree> terms);
Tree Or(std::vector<Tree> terms);
Tree In(Tree subject, std::vector<std::string> list);
/// The pattern may have `%` and `_`.
Tree Like(Tree subject, std::string pattern);
Tree Case(std::vector<std::pair<Tree, Tree>> arms, Tree otherwise);

}  // namespace engine
