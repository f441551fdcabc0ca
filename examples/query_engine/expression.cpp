#include "expression.hpp"

#include <algorithm>
#include <stdexcept>

namespace engine {
namespace {

using hotforge::Constants;

double AsReal(const Value& value) {
  return value.type == Type::kReal ? value.real : static_cast<double>(value.integer);
}

struct ColumnReference final : Expression {
  ColumnReference(std::size_t position, Type kind, bool may_be_null)
      : index(position), type(kind), nullable(may_be_null) {}

  [[nodiscard]] Value Evaluate(const Table& table, std::size_t row) const override {
    const Column& column = table.columns[index];
    if (nullable && column.nulls[row] != 0) return {};
    if (type == Type::kReal) return Value::Real(column.reals[row]);
    return type == Type::kText ? Value::Text(column.texts[row]) : Value::Integer(column.integers[row]);
  }
  void List(Constants& keep) const override { keep(index, type, nullable); }

  std::size_t index;
  Type type;
  bool nullable;
};

struct Constant final : Expression {
  explicit Constant(Value given) : text(given.text), value(given) { value.text = text; }

  [[nodiscard]] Value Evaluate(const Table& /*table*/, std::size_t /*row*/) const override { return value; }
  void List(Constants& keep) const override { keep(value.type, value.integer, value.real, value.text); }

  const std::string text;
  Value value;
};

struct Arithmetic final : Expression {
  Arithmetic(Tree a, Operator how, Tree b) : left(std::move(a)), operation(how), right(std::move(b)) {}

  template <class Number>
    requires std::is_arithmetic_v<Number>
  [[nodiscard]] Number Apply(Number a, Number b) const {
    switch (operation) {
      case Operator::kAdd: return a + b;
      case Operator::kSubtract: return a - b;
      case Operator::kMultiply: return a * b;
      case Operator::kDivide: break;
    }
    return b != 0 ? a / b : throw std::domain_error("division by zero");
  }

  [[nodiscard]] Value Evaluate(const Table& table, std::size_t row) const override {
    const Value a = left->Evaluate(table, row);
    const Value b = right->Evaluate(table, row);
    if (a.is_null() || b.is_null()) return {};
    if (a.type == Type::kInteger && b.type == Type::kInteger) return Value::Integer(Apply(a.integer, b.integer));
    return Value::Real(Apply(AsReal(a), AsReal(b)));
  }
  void List(Constants& keep) const override { keep(left, operation, right); }

  Tree left;
  Operator operation;
  Tree right;
};

struct Comparison final : Expression {
  Comparison(Tree a, Order how, Tree b) : left(std::move(a)), order(how), right(std::move(b)) {}

  template <std::totally_ordered T>
  [[nodiscard]] bool Holds(const T& a, const T& b) const {
    switch (order) {
      case Order::kLess: return a < b;
      case Order::kLessOrEqual: return a <= b;
      case Order::kEqual: return a == b;
      case Order::kGreaterOrEqual: return a >= b;
      case Order::kGreater: break;
    }
    return a > b;
  }

  [[nodiscard]] Value Evaluate(const Table& table, std::size_t row) const override {
    const Value a = left->Evaluate(table, row);
    const Value b = right->Evaluate(table, row);
    if (a.is_null() || b.is_null()) return {};
    if (a.type == Type::kText) return Value::Bool(Holds(a.text, b.text));
    if (a.type == Type::kInteger && b.type == Type::kInteger) return Value::Bool(Holds(a.integer, b.integer));
    return Value::Bool(Holds(AsReal(a), AsReal(b)));
  }
  void List(Constants& keep) const override { keep(left, order, right); }

  Tree left;
  Order order;
  Tree right;
};

/// AND or OR, in SQL's logic of three values. One term that is `decisive` settles it.
struct Connective final : Expression {
  Connective(bool settling, std::vector<Tree> given) : decisive(settling), terms(std::move(given)) {}

  [[nodiscard]] Value Evaluate(const Table& table, std::size_t row) const override {
    bool has_null = false;
    for (const Tree& term : terms) {
      const Value value = term->Evaluate(table, row);
      if (value.is_null()) {
        has_null = true;
      } else if (value.is_true() == decisive) {
        return Value::Bool(decisive);
      }
    }
    return has_null ? Value() : Value::Bool(!decisive);
  }
  void List(Constants& keep) const override { keep(decisive, terms); }

  bool decisive;
  std::vector<Tree> terms;
};

struct Membership final : Expression {
  Membership(Tree given, std::vector<std::string> texts) : subject(std::move(given)), list(std::move(texts)) {}

  [[nodiscard]] Value Evaluate(const Table& table, std::size_t row) const override {
    const Value value = subject->Evaluate(table, row);
    return value.is_null() ? value : Value::Bool(std::find(list.begin(), list.end(), value.text) != list.end());
  }
  void List(Constants& keep) const override { keep(subject, list); }

  Tree subject;
  std::vector<std::string> list;
};

bool Matches(std::string_view pattern, std::string_view text) {
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] == '%') {
      if (i + 1 == pattern.size()) return true;
      for (std::size_t from = i; from <= text.size(); ++from) {
        if (Matches(pattern.substr(i + 1), text.substr(from))) return true;
      }
      return false;
    }
    if (i == text.size() || (pattern[i] != '_' && pattern[i] != text[i])) return false;
  }
  return pattern.size() == text.size();
}

struct Likeness final : Expression {
  Likeness(Tree given, std::string text) : subject(std::move(given)), pattern(std::move(text)) {}

  [[nodiscard]] Value Evaluate(const Table& table, std::size_t row) const override {
    const Value value = subject->Evaluate(table, row);
    return value.is_null() ? value : Value::Bool(Matches(pattern, value.text));
  }
  void List(Constants& keep) const override { keep(subject, pattern); }

  Tree subject;
  std::string pattern;
};

struct Choice final : Expression {
  Choice(std::vector<std::pair<Tree, Tree>> given, Tree last) : arms(std::move(given)), otherwise(std::move(last)) {}

  [[nodiscard]] Value Evaluate(const Table& table, std::size_t row) const override {
    for (const auto& [condition, result] : arms) {
      if (condition->Evaluate(table, row).is_true()) return result->Evaluate(table, row);
    }
    return otherwise ? otherwise->Evaluate(table, row) : Value();
  }
  void List(Constants& keep) const override { keep(arms, otherwise); }

  std::vector<std::pair<Tree, Tree>> arms;
  Tree otherwise;
};

}  // namespace

Value Parameter::Evaluate(const Table& /*table*/, std::size_t /*row*/) const {
  return {type_, value_.integer, value_.real, value_.text};
}

Tree ColumnAt(std::size_t index, Type type, bool nullable) {
  return std::make_shared<ColumnReference>(index, type, nullable);
}
Tree Literal(Value value) { return std::make_shared<Constant>(value); }
Tree Compute(Tree left, Operator operation, Tree right) {
  return std::make_shared<Arithmetic>(std::move(left), operation, std::move(right));
}
Tree Compare(Tree left, Order order, Tree right) {
  return std::make_shared<Comparison>(std::move(left), order, std::move(right));
}
Tree And(std::vector<Tree> terms) { return std::make_shared<Connective>(false, std::move(terms)); }
Tree Or(std::vector<Tree> terms) { return std::make_shared<Connective>(true, std::move(terms)); }
Tree In(Tree subject, std::vector<std::string> list) {
  return std::make_shared<Membership>(std::move(subject), std::move(list));
}
Tree Like(Tree subject, std::string pattern) {
  return std::make_shared<Likeness>(std::move(subject), std::move(pattern));
}
Tree Case(std::vector<std::pair<Tree, Tree>> arms, Tree otherwise) {
  return std::make_shared<Choice>(std::move(arms), std::move(otherwise));
}

}  // namespace engine
