// Interpreters whose programs stay valid under any `Edit`, even one in the middle of a run. Each constructor draws a
// random program, and `Edit` changes the one place that its argument picks.
#pragma once

#include <functional>
#include <hotforge/constants.hpp>
#include <memory>
#include <variant>
#include <vector>

#include "machine.hpp"

namespace interpreters::editable {

/// While this is set, some operations edit the program through it: one in plain sight, and one by an opaque call.
template <class Engine>
inline Engine* edited = nullptr;

/// A node's children come after it, so a run ends.
struct SwitchTree {
  struct Branch {
    std::uint8_t operation;
    std::uint8_t operand;
    Branch* left;
    Branch* right;
  };
  explicit SwitchTree(Dice& dice);
  void Edit(Value choice);
  std::vector<Branch> nodes;
};
Value RunSwitchTree(const SwitchTree& tree, Machine& machine);

struct VirtualTree {
  struct Branch {
    virtual ~Branch() = default;
    virtual Value Run(Machine& machine, int depth) const = 0;
    std::uint8_t operand = 0;
    std::array<const Branch*, 2> children{};
  };
  explicit VirtualTree(Dice& dice);
  void Edit(Value choice);
  std::vector<std::unique_ptr<Branch>> nodes;
};
Value RunVirtualTree(const VirtualTree& tree, Machine& machine);

/// Each instruction is an opcode and an operand. The last is never edited, and stops the run.
struct Bytecode {
  explicit Bytecode(Dice& dice);
  void Edit(Value choice);
  friend void HotforgeConstants(hotforge::Constants& keep, const Bytecode& vm) { keep(vm.code); }

  std::vector<std::uint8_t> code;
  // Two of the interpreters keep their place here.
  mutable std::size_t index = 0;
  mutable const std::uint8_t* next = nullptr;
};
Value RunWithLocalPlace(const Bytecode& vm, Machine& machine);
Value RunWithMemberIndex(const Bytecode& vm, Machine& machine);
Value RunWithMemberPointer(const Bytecode& vm, Machine& machine);

struct FunctionList {
  struct Step {
    void (*run)(Value operand, Machine& machine, int position);
    std::uint8_t operand;
  };
  explicit FunctionList(Dice& dice);
  void Edit(Value choice);
  std::array<Step, 8> steps{};
  std::uint8_t count = 6;
};
Value RunFunctionList(const FunctionList& list, Machine& machine);

/// A message whose layout is in one of several read-only tables.
struct Message {
  struct Field {
    std::uint8_t operation;
    std::uint8_t offset;
    const Field* nested;
  };
  explicit Message(Dice& dice);
  void Edit(Value choice);
  const Field* fields;
  std::array<std::uint8_t, 8> bytes{};
};
Value RunMessage(const Message& message, Machine& machine);

struct Variants {
  template <std::size_t kOperation>
  struct Step {
    std::uint8_t operand;
  };
  explicit Variants(Dice& dice);
  void Edit(Value choice);
  std::vector<std::variant<Step<0>, Step<1>, Step<2>, Step<3>, Step<4>, Step<5>>> steps;
};
Value RunVariants(const Variants& program, Machine& machine);

/// The closures that edit are never replaced, since they would be running.
struct Closures {
  explicit Closures(Dice& dice);
  void Edit(Value choice);
  std::vector<std::function<void(Machine&, int)>> steps;
};
Value RunClosures(const Closures& program, Machine& machine);

}  // namespace interpreters::editable
