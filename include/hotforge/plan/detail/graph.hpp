#pragma once

#include <absl/status/status.h>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <hotforge/detail/base/text.hpp>
#include <hotforge/plan/array.hpp>
#include <hotforge/plan/buffer.hpp>
#include <hotforge/plan/detail/element_types.hpp>
#include <hotforge/plan/detail/pointees.hpp>
#include <hotforge/plan/layout.hpp>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace hotforge::plan::detail {

using hotforge::detail::Quoted;
using Kind = Layout::Kind;
using Role = Layout::Role;

/// Records the buffers and steps that a Builder is given, and checks each as it arrives. The code that runs the steps
/// is kept separately, in thunks. The first mistake is kept in `status()`, and later calls are still safe to make. Only
/// the thread that builds the plan uses it.
class Graph {
 public:
  /// Describes one declared buffer or Value. A Value is kept as a parameter of zero bytes, whose bits take the place of
  /// an address at run time.
  struct Storage {
    Layout::Buffer buffer;
    std::optional<Position> position{};       // Empty for a temporary.
    std::optional<ElementType> value_type{};  // Set only for a Value.
    std::optional<std::size_t> aliased_parameter{};
    // Says what is wrong with the declaration, if anything. It is reported later, so that the error can name the first
    // step that uses the buffer.
    std::string problem{};
    ElementType declared = ElementType::kOpaque;
    ElementType held = ElementType::kOpaque;  // A kernel last wrote the whole of it as this type, or the caller did.
  };

  /// Describes one declared step. Nodes are kept in a flat list, where a sequence is followed by the steps in it.
  struct Node {
    std::string label;
    Kind kind;
    std::size_t depth;            // How many sequences enclose it.
    std::size_t length = 1;       // Counts itself, and for a sequence all the nodes in it.
    std::vector<Use> operands{};  // The ranges whose addresses its thunk gets.
    std::vector<Use> uses{};      // All that it reads and writes, also through a tuple.
  };

  [[nodiscard]] const std::vector<Storage>& storages() const { return storages_; }
  [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }
  [[nodiscard]] const std::vector<std::pair<std::size_t, std::size_t>>& orders() const { return orders_; }
  [[nodiscard]] const absl::Status& status() const { return status_; }

  void Fail(const std::string& message) { status_.Update(absl::InvalidArgumentError(message)); }
  /// Unless `holds` is true, records `problem` as an error of the latest step.
  void Require(bool holds, std::string_view problem) {
    if (!holds) Fail(NameOfStep(nodes_.size() - 1).append(": ").append(problem));
  }
  [[nodiscard]] std::string NameOfStep(std::size_t node) const {
    return std::string("step ").append(Quoted(nodes_[node].label));
  }
  [[nodiscard]] std::string NameOfBuffer(std::size_t buffer) const { return Quoted(storages_[buffer].buffer.name); }

  /// `passed` is the type of the elements that the caller passes.
  Buffer AddBuffer(std::string name, Role role, const Array& array, std::optional<Position> position,
                   ElementType passed = ElementType::kOpaque) {
    Storage& storage =
        storages_.emplace_back(Storage{{std::move(name), role, array.bytes(), array.alignment}, position});
    storage.declared = array.type;
    storage.held = passed;
    if (!std::has_single_bit(array.alignment) || array.alignment > kMostAlignment) {
      storage.problem = "has an alignment that is not a power of two up to 2^30";
    } else if (storage.buffer.bytes > kMostBytes - total_bytes_) {
      storage.problem = "has a size that is negative or overflows; a plan's buffers may have 2^60 bytes in all";
    } else {
      total_bytes_ += storage.buffer.bytes;
    }
    if (position && role == Role::kParameter) parameters_.insert_or_assign(*position, storages_.size() - 1);
    if (const auto same = position ? parameters_.find(*position) : parameters_.end();
        role == Role::kResult && same != parameters_.end()) {
      storage.aliased_parameter = same->second;
    }
    Buffer buffer;
    buffer.handle_ = {identity_, storages_.size() - 1};
    buffer.bytes_ = storage.buffer.bytes;
    buffer.extents_ = array.extents;
    return buffer;
  }

  Value AddValue(std::string name, Position position, ElementType type) {
    storages_.push_back({{std::move(name), Role::kParameter}, position, type});
    Value value;
    value.handle_ = {identity_, storages_.size() - 1};
    return value;
  }

  void Alias(const Buffer& result, const Buffer& parameter) {
    const auto is_whole = [this](const Buffer& buffer, Role role) {
      return Owns(buffer.handle_) && buffer.in_range_ && storages_[buffer.handle_.index].buffer.role == role &&
             storages_[buffer.handle_.index].buffer.bytes == buffer.bytes_;
    };
    if (!is_whole(result, Role::kResult) || !is_whole(parameter, Role::kParameter)) {
      return Fail("Alias takes a whole result and a whole parameter of this plan");
    }
    std::optional<std::size_t>& aliased = storages_[result.handle_.index].aliased_parameter;
    if (aliased.value_or(parameter.handle_.index) != parameter.handle_.index) {
      Fail(NameOfBuffer(result.handle_.index) + " already aliases another parameter");
    }
    aliased = parameter.handle_.index;
  }

  void Order(const Step& earlier, const Step& later) {
    if (!Owns(earlier.handle_) || !Owns(later.handle_)) return Fail("Order was given a step from another plan");
    orders_.emplace_back(earlier.handle_.index, later.handle_.index);
  }

  /// Adds a step. Follow it with `AddOperand` for each operand, and then `EndStep`.
  Step BeginStep(std::string label, Kind kind) {
    nodes_.push_back({std::move(label), kind, open_sequences_.size()});
    if (kind == Kind::kSequence) open_sequences_.push_back(nodes_.size() - 1);
    // A callback may have effects that no buffer shows, so callbacks keep their declared order.
    if (kind == Kind::kCallback) {
      if (const auto last = std::exchange(last_callback_, nodes_.size() - 1))
        orders_.emplace_back(*last, nodes_.size() - 1);
    }
    Step step;
    step.handle_ = {identity_, nodes_.size() - 1};
    return step;
  }

  void EndSequence() {
    nodes_[open_sequences_.back()].length = nodes_.size() - open_sequences_.back();
    open_sequences_.pop_back();
  }

  /// Checks `access` and adds it to the latest step. Returns its index among that step's operands, which means nothing
  /// once the graph has an error.
  std::size_t AddOperand(const Access& access, std::size_t alignment = 1, ElementType type = ElementType::kOpaque) {
    const Buffer& part = access.buffer;
    Require(Owns(part.handle_), "it uses a buffer from another plan");
    if (!status_.ok()) return 0;
    const Storage& storage = storages_[part.handle_.index];
    const auto require = [&](bool holds, std::string_view problem) {
      if (!holds) Require(false, NameOfBuffer(part.handle_.index).append(" ").append(problem));
    };
    require(storage.problem.empty(), storage.problem);
    require(part.in_range_, "has a slice that is out of range");
    require(!access.writes || storage.buffer.role != Role::kParameter,
            "is a parameter; write a result that aliases it");
    require(storage.buffer.alignment % alignment == 0 && part.offset_ % alignment == 0,
            "is not aligned for the type that the step takes it as");
    CheckType(access, type);
    return AppendOperand({part.handle_.index, part.offset_, part.offset_ + part.bytes_, access.reads, access.writes});
  }

  std::size_t AddOperand(const Value& value, ElementType type) {
    Require(Owns(value.handle_), "it uses a value from another plan");
    if (!status_.ok()) return 0;
    Require(storages_[value.handle_.index].value_type == type, "the kernel takes a value as another type than it has");
    return AppendOperand({.buffer = value.handle_.index, .reads = true});
  }

  /// Works out what the latest step reads and writes from its operands, and tracks any addresses that it stores. The
  /// first operand of a copy or a tuple must be its destination.
  void EndStep() {
    if (!status_.ok()) return;
    Node& node = nodes_.back();
    node.uses = node.operands;
    std::vector<Pointees::StoredAddress> stored;
    if (node.kind == Kind::kTuple) {
      for (std::size_t i = 1; i < node.operands.size(); ++i)
        stored.emplace_back(std::ssize(stored) * Pointees::kAddressBytes, node.operands[i]);
      node.uses.resize(1);
    } else if (node.kind == Kind::kCopy) {
      stored = pointees_.StoredIn(node.operands[1]);
    } else {
      pointees_.Follow(node.uses);
    }
    NoteTypesWritten(node);
    for (const Use& use : node.uses) pointees_.Overwrite(use);
    if (stored.empty()) return;
    const auto leads_to_temporary = [this](const Pointees::StoredAddress& slot) { return IsTemporary(slot.second); };
    Require(IsTemporary(node.uses[0]) || std::ranges::none_of(stored, leads_to_temporary),
            "it leaves a temporary's address in a result");
    pointees_.Store(node.uses[0], stored);
  }

  [[nodiscard]] bool IsTemporary(const Use& use) const { return storages_[use.buffer].buffer.role == Role::kTemporary; }

 private:
  static constexpr std::size_t kMostBytes = std::size_t{1} << 60;
  static constexpr std::size_t kMostAlignment = std::size_t{1} << 30;

  [[nodiscard]] bool Owns(const Handle& handle) const { return handle.graph == identity_; }

  /// A slice has no type, since parts of one workspace may hold different ones.
  void CheckType(const Access& access, ElementType taken) {
    const std::size_t index = access.buffer.handle_.index;
    Storage& storage = storages_[index];
    if (access.buffer.bytes_ != storage.buffer.bytes || storage.buffer.bytes == 0) taken = ElementType::kOpaque;
    // An update may write before it reads, so it says nothing about what the buffer held.
    // Complex numbers may have been written as their parts.
    const ElementType read = access.writes || storage.held == RealPartOf(taken) ? ElementType::kOpaque : storage.held;
    for (const ElementType own : {storage.declared, read}) {
      if (access.buffer.is_reinterpreted_ || !AreOtherNumbers(own, taken)) continue;
      std::string problem = NameOfBuffer(index).append(" holds ").append(NameOf(own));
      problem.append(", but the kernel takes it as ").append(NameOf(taken));
      Require(false, problem.append("; make the two types agree, or pass the buffer's Reinterpret()"));
    }
    if (access.writes) types_written_.emplace_back(index, taken);
  }

  /// A step's reads see what was there before it, so its writes count only once it has ended.
  void NoteTypesWritten(const Node& node) {
    for (const Use& use : node.uses) {
      if (use.writes) storages_[use.buffer].held = ElementType::kOpaque;
    }
    for (const auto& [index, type] : std::exchange(types_written_, {})) storages_[index].held = type;
  }

  std::size_t AppendOperand(const Use& operand) {
    nodes_.back().operands.push_back(operand);
    return nodes_.back().operands.size() - 1;
  }

  std::shared_ptr<const void> identity_ = std::make_shared<char>();  // Its address marks this graph's handles.
  std::vector<Storage> storages_;
  std::vector<Node> nodes_;
  std::vector<std::pair<std::size_t, std::size_t>> orders_;
  std::map<Position, std::size_t> parameters_;
  std::vector<std::size_t> open_sequences_;
  std::optional<std::size_t> last_callback_;
  Pointees pointees_;
  std::size_t total_bytes_ = 0;
  absl::Status status_;
  std::vector<std::pair<std::size_t, ElementType>> types_written_;  // These are the latest step's, by storage.
};

}  // namespace hotforge::plan::detail
