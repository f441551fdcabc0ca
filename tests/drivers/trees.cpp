#include "trees.hpp"

#include <cstdlib>

namespace interpreters {
namespace {

using Child = std::shared_ptr<const Node>;

Value Add(Value a, Value b) { return a + b; }
Value Mix(Value a, Value b) { return a * 31 ^ b; }
Value Divide(Value a, Value b) { return b % 7 == 0 ? throw Thrown{a} : a / (b % 7); }
constexpr std::array kOperations{Add, Mix, Divide};

class Literal final : public Node {
 public:
  explicit Literal(Value value) : value_(value) {}
  Value Run(Machine& /*machine*/) const override {
    EXPECT_FOLDED(value_);
    return value_;
  }
  void List(hotforge::Constants& keep) const override { keep(value_); }

 private:
  Value value_;
};

struct Bound final : Node {
  Value Run(Machine& machine) const override { return value + machine.cells[cell]; }
  void List(hotforge::Constants& keep) const override { keep(cell); }
  Value value = 0;  // It is not listed.
  unsigned char cell = 0;
};

struct Reduce final : Node {
  Value Run(Machine& machine) const override {
    EXPECT_FOLDED(children.size());
    Value result = 1;
    for (const Child& child : children) result = operation(result, child->Run(machine));
    return result;
  }
  void List(hotforge::Constants& keep) const override { keep(operation, children); }
  Value (*operation)(Value, Value) = nullptr;
  std::vector<Child> children;
};

struct Unary : virtual Node {
  Child child;
};
struct Tagged : virtual Node {
  Value tag = 0;
};
struct Unrelated {
  virtual ~Unrelated() = default;
};

/// It reaches both of its members through virtual bases, and is called through a base that is not its first.
struct Scope final : Unrelated, Unary, Tagged {
  Value Run(Machine& machine) const override {
    EXPECT_FOLDED(tag);
    const LogAtExit log{machine, tag};
    return machine.cells[tag % 4] = child->Run(machine);
  }
  void List(hotforge::Constants& keep) const override { keep(child, tag); }
};

struct Control final : Node {
  enum class Kind : std::uint8_t { kIf, kTry, kRepeat, kSame };
  Value Run(Machine& machine) const override {
    EXPECT_FOLDED(static_cast<int>(kind));
    switch (kind) {
      case Kind::kIf: return (machine.cells[0] % 2 != 0 ? parts[0] : parts[1])->Run(machine);
      case Kind::kSame: return parts[0] == parts[1] ? 1 : 2;
      case Kind::kRepeat:
        for (Value left = parts[0]->Run(machine) % 3; left > 0 && --machine.fuel > 0; --left)
          machine.Log(parts[1]->Run(machine));
        return 0;
      case Kind::kTry: break;
    }
    try {
      return parts[0]->Run(machine);
    } catch (const Thrown& thrown) {
      return thrown.value + parts[1]->Run(machine);
    }
  }
  void List(hotforge::Constants& keep) const override { keep(kind, parts); }
  Kind kind = Kind::kIf;
  std::array<Child, 2> parts;
};

Cell* NewCell(Dice& dice, int size) {
  const int count = size <= 1 ? 0 : 1 + dice.Below(3);
  auto* cell = static_cast<Cell*>(std::malloc(sizeof(Cell) + static_cast<std::size_t>(count) * sizeof(void*)));
  cell->tag = static_cast<Cell::Tag>(dice.Below(2) + (count > 0 ? 2 : 0));
  cell->function = reinterpret_cast<void*>(kOperations.at(static_cast<std::size_t>(dice.Below(3))));
  if (cell->tag == Cell::Tag::kNumber) cell->number = dice.Below(100) - 50;
  if (cell->tag == Cell::Tag::kVariable) cell->variable = static_cast<std::uint16_t>(dice.Below(4));
  cell->count = count;
  for (int i = 0; i < count; ++i) cell->operands[i] = dice.Below(9) == 0 ? nullptr : NewCell(dice, (size - 1) / count);
  return cell;
}

void FreeCell(const Cell* cell) {
  for (int i = 0; cell != nullptr && i < cell->count; ++i) FreeCell(static_cast<const Cell*>(cell->operands[i]));
  std::free(const_cast<Cell*>(cell));
}

Value RunRow(const std::vector<Row>& rows, int index, int depth, Machine& machine) {
  const Row& row = rows[static_cast<std::size_t>(index)];
  EXPECT_FOLDED(row.operation);
  machine.Log(++row.visits + static_cast<Value>(depth));
  if (row.operation == 'v') return machine.cells[static_cast<std::size_t>(row.left)];
  const Value left = RunRow(rows, row.left, depth + 1, machine);
  if (row.operation == '?' && left % 2 == 0) return left;
  const Value right = RunRow(rows, row.right, depth + 1, machine);
  return row.operation == '/' ? Divide(left, right) : Mix(left, right);
}

}  // namespace

std::shared_ptr<const Node> RandomNodes(Dice& dice, int size) {
  const int kind = size <= 1 ? dice.Below(2) : 2 + dice.Below(3);
  if (kind == 0) return std::make_shared<Literal>(dice.random());
  if (kind == 1) {
    auto node = std::make_shared<Bound>();
    node->value = dice.random();
    node->cell = static_cast<unsigned char>(dice.Below(4));
    return node;
  }
  if (kind == 2) {
    auto node = std::make_shared<Reduce>();
    node->operation = kOperations.at(static_cast<std::size_t>(dice.Below(3)));
    const int count = dice.Below(5);
    for (int i = 0; i < count; ++i) node->children.push_back(RandomNodes(dice, (size - 1) / count));
    return node;
  }
  if (kind == 3) {
    auto node = std::make_shared<Scope>();
    node->child = RandomNodes(dice, size - 1);
    node->tag = dice.random();
    return node;
  }
  auto node = std::make_shared<Control>();
  node->kind = static_cast<Control::Kind>(dice.Below(4));
  node->parts[0] = RandomNodes(dice, size / 2);
  node->parts[1] = dice.Below(4) == 0 ? node->parts[0] : RandomNodes(dice, size / 2);
  return node;
}

Value RunNodes(const Node& root, Machine& machine) {
  Value sum = 0;
  for (Value pass = 0; pass <= machine.cells[3] % 3 && pass < 3; ++pass) sum += root.Run(machine);
  return sum;
}

void HotforgeConstants(hotforge::Constants& keep, const Cell& cell) {
  keep(cell.tag, cell.count);
  if (cell.tag == Cell::Tag::kNumber) keep(cell.number);
  if (cell.tag == Cell::Tag::kVariable) keep(cell.variable);
  if (cell.tag == Cell::Tag::kApply) keep.Function(cell.function);
  for (int i = 0; i < cell.count; ++i) keep.Object<Cell>(cell.operands[i]);
}

std::shared_ptr<const Cell> RandomCells(Dice& dice, int size) { return {NewCell(dice, size), FreeCell}; }

Value RunCells(const Cell* cell, Machine& machine) {
  if (cell == nullptr) return 3;
  EXPECT_FOLDED(cell->count);
  if (cell->tag == Cell::Tag::kNumber) return static_cast<Value>(cell->number);
  if (cell->tag == Cell::Tag::kVariable) return machine.cells[cell->variable]++;
  Value result = 0;
  void* const* next = cell->operands;
  for (int left = cell->count; left > 0; --left) {
    const Value operand = RunCells(static_cast<const Cell*>(*next++), machine);
    if (cell->tag == Cell::Tag::kChain && operand % 4 == 0) break;
    result = cell->tag == Cell::Tag::kApply ? reinterpret_cast<Value (*)(Value, Value)>(cell->function)(result, operand)
                                            : operand;
  }
  return result;
}

Term RandomTerm(Dice& dice, int size) {
  switch (size <= 1 ? dice.Below(3) : 3 + dice.Below(2)) {
    case 0: return {dice.Below(1000) / 8.0};
    case 1: return {std::string(static_cast<std::size_t>(dice.Below(3) * 10), static_cast<char>('a' + dice.Below(2)))};
    case 2: return {std::pair(static_cast<char>(dice.Below(4)), dice.Below(1000))};
    case 3: {
      Term::Sum sum;
      const int count = dice.Below(4);
      for (int i = 0; i < count; ++i) sum.terms.push_back(RandomTerm(dice, (size - 1) / count));
      return {std::move(sum)};
    }
    default:
      Term::Choice choice{
          std::make_unique<Term>(RandomTerm(dice, size / 2)), std::make_unique<Term>(RandomTerm(dice, size / 2)), {}};
      if (dice.Below(3) != 0) choice.otherwise = dice.Below(100);
      return {std::move(choice)};
  }
}

Value RunTerm(const Term& term, Machine& machine) {
  struct Visitor {
    Value operator()(double number) const { return static_cast<Value>(number * 8); }
    Value operator()(const std::string& text) const {
      return text.size() + (text == "aaaaaaaaaa" ? machine.cells[0] : 0);
    }
    Value operator()(std::pair<char, int> step) const {
      EXPECT_FOLDED(step.second);
      // NOLINTNEXTLINE(bugprone-signed-char-misuse)
      return machine.cells[static_cast<std::size_t>(step.first)] += static_cast<Value>(step.second);
    }
    Value operator()(const Term::Sum& sum) const {
      Value total = 0;
      for (std::size_t i = sum.terms.size(); i-- > 0;) total = Mix(total, RunTerm(sum.terms[i], machine));
      return total;
    }
    Value operator()(const Term::Choice& choice) const {
      if (RunTerm(*choice.condition, machine) % 3 != 0) return RunTerm(*choice.chosen, machine);
      return choice.otherwise ? static_cast<Value>(*choice.otherwise) : throw Thrown{machine.cells[1]};
    }
    Machine& machine;
  };
  EXPECT_FOLDED(term.form.index());
  return std::visit(Visitor{machine}, term.form);
}

std::vector<Row> RandomRows(Dice& dice, int size) {
  std::vector<Row> rows;
  for (int i = 0; i < std::min(size, 24); ++i) {
    const char operation = i < 2 ? 'v' : "v?/**"[dice.Below(5)];
    const auto child = [&] { return static_cast<short>(dice.Below(operation == 'v' ? 4 : i)); };
    rows.push_back({operation, child(), child(), 0});
  }
  return rows;
}

Value RunRows(const std::vector<Row>& rows, Machine& machine) {
  for (const Row& row : rows) row.visits = 0;
  return RunRow(rows, static_cast<int>(rows.size()) - 1, 0, machine);
}

}  // namespace interpreters
