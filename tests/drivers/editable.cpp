#include "editable.hpp"

#include <type_traits>
#include <utility>

namespace interpreters::editable {
namespace {

// Every interpreter has the operations before `kJump`.
enum Operation : std::uint8_t { kAdd, kMix, kLog, kCheck, kEdit, kEditUnseen, kJump, kRewrite, kStop };

/// Takes a number below `limit` out of `choice`.
std::uint8_t Take(Value& choice, std::size_t limit = 256) {
  return static_cast<std::uint8_t>(std::exchange(choice, choice / limit) % limit);
}

template <class Engine>
void EditIfAsked(Value choice) {
  if (edited<Engine> != nullptr) edited<Engine>->Edit(choice);
}

template <class Engine>
void (*volatile edit_unseen)(Value) = EditIfAsked<Engine>;

template <class Engine>
[[gnu::always_inline]] inline void Apply(int operation, Value operand, Machine& machine) {
  Value& cell = machine.cells[operand % 4];
  switch (operation) {
    case kAdd: cell += operand; break;
    case kMix: cell = cell * 31 ^ machine.trace; break;
    case kLog: machine.Log(cell); break;
    case kCheck: machine.Log(cell % 11 == 0 ? throw Thrown{cell} : operand); break;
    case kEdit: EditIfAsked<Engine>(cell * 0x9E3779B97F4A7C15 >> 8); break;
    default: edit_unseen<Engine>(cell * 0x9E3779B97F4A7C15 >> 8);
  }
  machine.Log(static_cast<Value>(operation));
}

/// Calls `use` with the operation as a type.
template <class Use>
void WithOperation(std::size_t operation, const Use& use) {
  [&]<std::size_t... kAll>(std::index_sequence<kAll...>) {
    ((operation == kAll ? use(std::integral_constant<std::size_t, kAll>()) : void()), ...);
  }(std::make_index_sequence<kJump>());
}

constexpr std::size_t kTreeNodes = 11;
constexpr std::size_t kInnerNodes = kTreeNodes / 2;

Value RunBranch(SwitchTree::Branch* node, Machine& machine) {
  if (node == nullptr) return machine.cells[0];
  const LogAtExit log{machine, 1};
  const Value left = RunBranch(node->left, machine);
  const int operation = node->operation % kStop;
  EXPECT_FOLDED(operation);
  switch (operation) {
    case kJump: return left % 2 == 0 ? left : RunBranch(node->right, machine);
    case kRewrite: node->operand += edited<SwitchTree> != nullptr ? node->operation++ : std::uint8_t{0}; break;
    default: Apply<SwitchTree>(operation, node->operand, machine);
  }
  return left * 3 + RunBranch(node->right, machine);
}

template <std::size_t kOperation>
struct VirtualBranch final : VirtualTree::Branch {
  Value Run(Machine& machine, int depth) const override {
    EXPECT_FOLDED(depth);
    const LogAtExit log{machine, kOperation};
    const Value left = children[0] != nullptr ? children[0]->Run(machine, depth + 1) : machine.cells[1];
    Apply<VirtualTree>(kOperation, operand, machine);
    return left * 3 + (children[1] != nullptr ? children[1]->Run(machine, depth + 1) : 1);
  }
};

constexpr std::size_t kEditableBytes = 24;

/// Runs one instruction, and moves `place`, which is an index or a pointer. Returns false at the end.
template <class Place>
[[gnu::always_inline]] inline bool Advance(const Bytecode& vm, Place& place, Place start, Machine& machine) {
  const auto fetch = [&] {
    if constexpr (std::is_pointer_v<Place>) {
      return *place++;
    } else {
      return vm.code[place++];
    }
  };
  const int operation = fetch() % (kStop + 1);
  EXPECT_FOLDED(operation);
  const std::uint8_t operand = fetch();
  switch (operation) {
    case kStop: return false;
    case kJump:
      if (--machine.fuel > 0 && ++machine.cells[0] % 3 != 0) place = start + operand % kEditableBytes / 2 * 2;
      break;
    case kRewrite:
      if (edited<Bytecode> != nullptr) ++const_cast<std::uint8_t&>(vm.code[operand % kEditableBytes]);
      break;
    default: Apply<Bytecode>(operation, operand, machine);
  }
  return true;
}

template <std::size_t kOperation>
void RunListed(Value operand, Machine& machine, int position) {
  EXPECT_FOLDED(position);
  Apply<FunctionList>(kOperation, operand, machine);
}

void Draw(FunctionList::Step& step, Value choice) {
  WithOperation(Take(choice, kJump), [&](auto operation) { step = {RunListed<operation>, Take(choice)}; });
}

using Field = Message::Field;
constexpr Field kInner[] = {{kEdit, 3, nullptr}, {kMix, 4, nullptr}, {kStop, 0, nullptr}};
constexpr Field kOuter[] = {{kAdd, 0, nullptr}, {kJump, 0, kInner}, {kEditUnseen, 1, nullptr},
                            {kJump, 0, kInner}, {kLog, 7, nullptr}, {kStop, 0, nullptr}};
constexpr Field kChecked[] = {{kCheck, 2, nullptr}, {kJump, 0, kOuter}, {kLog, 5, nullptr}, {kStop, 0, nullptr}};
constexpr std::array<const Field*, 4> kLayouts{kOuter, kChecked, kInner, kOuter + 2};

void RunFields(const Field* field, const Message& message, Machine& machine) {
  for (; field->operation != kStop; ++field) {
    EXPECT_FOLDED(field->offset);
    if (field->operation == kJump) RunFields(field->nested, message, machine);
    if (field->operation != kJump) Apply<Message>(field->operation, message.bytes[field->offset], machine);
  }
}

std::function<void(Machine&, int)> Closure(std::size_t operation, std::uint8_t operand) {
  std::function<void(Machine&, int)> made;
  WithOperation(operation, [&](auto known) {
    // A closure of an odd operation is too large to be inside the `std::function`.
    made = [operands = std::array<std::uint8_t, known % 2 * 32 + 1>{operand}](Machine& machine, int position) {
      EXPECT_FOLDED(position);
      Apply<Closures>(decltype(known)::value, operands[0], machine);
    };
  });
  return made;
}

}  // namespace

SwitchTree::SwitchTree(Dice& dice) : nodes(kTreeNodes) {
  for (std::size_t i = 0; i < kTreeNodes; ++i) {
    Value choice = dice.random();
    nodes[i] = {Take(choice, kRewrite), Take(choice), nullptr, nullptr};
    if (i < kInnerNodes) nodes[i].left = &nodes[2 * i + 1], nodes[i].right = &nodes[2 * i + 2];
  }
}

void SwitchTree::Edit(Value choice) {
  const std::size_t at = Take(choice, kTreeNodes);
  const std::size_t later = at + 1 + Take(choice, kTreeNodes - at);
  Branch* const child = later < kTreeNodes ? &nodes[later] : nullptr;
  switch (Take(choice, 4)) {
    case 0: nodes[at].operation = Take(choice); break;
    case 1: nodes[at].operand = Take(choice); break;
    case 2: nodes[at].left = child; break;
    default: nodes[at].right = child;
  }
}

Value RunSwitchTree(const SwitchTree& tree, Machine& machine) {
  return RunBranch(const_cast<SwitchTree::Branch*>(tree.nodes.data()), machine);
}

VirtualTree::VirtualTree(Dice& dice) : nodes(kTreeNodes) {
  for (std::size_t i = kTreeNodes; i-- > 0;) {
    Value choice = dice.random();
    WithOperation(Take(choice, kJump), [&](auto known) { nodes[i] = std::make_unique<VirtualBranch<known>>(); });
    nodes[i]->operand = Take(choice);
    if (i < kInnerNodes) nodes[i]->children = {nodes[2 * i + 1].get(), nodes[2 * i + 2].get()};
  }
}

void VirtualTree::Edit(Value choice) {
  const std::size_t at = Take(choice, kTreeNodes);
  const std::size_t later = at + 1 + Take(choice, kTreeNodes - at);
  const std::size_t part = Take(choice, 3);
  if (part == 2) nodes[at]->operand = Take(choice);
  if (part != 2) nodes[at]->children[part] = later < kTreeNodes ? nodes[later].get() : nullptr;
}

Value RunVirtualTree(const VirtualTree& tree, Machine& machine) { return tree.nodes[0]->Run(machine, 0); }

Bytecode::Bytecode(Dice& dice) : code(kEditableBytes + 2, kStop) {
  for (std::size_t i = 0; i < kEditableBytes; ++i)
    code[i] = static_cast<std::uint8_t>(dice.Below(i % 2 == 0 ? int{kRewrite} : 256));
}

void Bytecode::Edit(Value choice) {
  const std::size_t at = Take(choice, kEditableBytes + 1);
  if (at < kEditableBytes) code[at] = Take(choice);
  if (at == kEditableBytes) index = kEditableBytes, next = &code[index];  // An interrupt stops the run.
}

Value RunWithLocalPlace(const Bytecode& vm, Machine& machine) {
  std::size_t place = 0;
  while (Advance<std::size_t>(vm, place, 0, machine)) {
  }
  return place;
}

Value RunWithMemberIndex(const Bytecode& vm, Machine& machine) {
  for (vm.index = 0; Advance<std::size_t>(vm, vm.index, 0, machine);) {
  }
  return vm.index;
}

Value RunWithMemberPointer(const Bytecode& vm, Machine& machine) {
  for (vm.next = vm.code.data(); Advance(vm, vm.next, vm.code.data(), machine);) {
  }
  return static_cast<Value>(vm.next - vm.code.data());
}

FunctionList::FunctionList(Dice& dice) {
  for (Step& step : steps) Draw(step, dice.random());
}

void FunctionList::Edit(Value choice) {
  const std::size_t at = Take(choice, steps.size() + 1);
  if (at < steps.size()) Draw(steps[at], choice);
  if (at == steps.size()) count = Take(choice, steps.size() + 1);
}

Value RunFunctionList(const FunctionList& list, Machine& machine) {
  int position = 0;
  for (const FunctionList::Step* step = list.steps.data(); step < list.steps.data() + list.count; ++step)
    step->run(step->operand, machine, position++);
  return static_cast<Value>(position);
}

Message::Message(Dice& dice) : fields(kLayouts.at(dice.random() % 2)) {
  for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(dice.Below(256));
}

void Message::Edit(Value choice) {
  const std::size_t at = Take(choice, 2 * bytes.size());
  if (at < bytes.size()) bytes[at] = Take(choice);
  if (at >= bytes.size()) fields = kLayouts[Take(choice, kLayouts.size())];
}

Value RunMessage(const Message& message, Machine& machine) {
  RunFields(message.fields, message, machine);
  RunFields(message.fields, message, machine);
  return message.bytes[0];
}

Variants::Variants(Dice& dice) : steps(8) {
  for (std::size_t i = 0; i < steps.size(); ++i) Edit(i + steps.size() * dice.random());
}

void Variants::Edit(Value choice) {
  auto& step = steps[Take(choice, steps.size())];
  WithOperation(Take(choice, kJump), [&](auto known) { step = Step<known>{Take(choice)}; });
}

Value RunVariants(const Variants& program, Machine& machine) {
  for (const auto& step : program.steps) {
    EXPECT_FOLDED(step.index());
    std::visit([&]<std::size_t kOperation>(
                   Variants::Step<kOperation> own) { Apply<Variants>(kOperation, own.operand, machine); },
               step);
  }
  return program.steps[0].index();
}

Closures::Closures(Dice& dice) {
  for (std::size_t i = 0; i < 7; ++i) {
    Value choice = dice.random();
    const std::size_t operation = i % 2 == 0 ? std::size_t{Take(choice, kEdit)} : std::size_t{kEdit} + Take(choice, 2);
    steps.push_back(Closure(operation, Take(choice)));
  }
}

void Closures::Edit(Value choice) {
  const std::size_t at = std::size_t{2} * Take(choice, 4);
  const std::size_t operation = Take(choice, kEdit);
  steps[at] = Closure(operation, Take(choice));
}

Value RunClosures(const Closures& program, Machine& machine) {
  int position = 0;
  for (const auto& step : program.steps) step(machine, position++);
  return static_cast<Value>(position);
}

}  // namespace interpreters::editable
