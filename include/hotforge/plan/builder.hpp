#pragma once

#include <absl/cleanup/cleanup.h>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <hotforge/plan/addresses.hpp>
#include <hotforge/plan/array.hpp>
#include <hotforge/plan/buffer.hpp>
#include <hotforge/plan/detail/externals.hpp>
#include <hotforge/plan/detail/graph.hpp>
#include <hotforge/plan/detail/kernel_thunk.hpp>
#include <hotforge/plan/detail/thunks.hpp>
#include <hotforge/program.hpp>
#include <hotforge/stream/stream.hpp>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace hotforge::plan {

template <Stream S>
class Backend;

/// Collects the buffers and steps of one specialization of a plan. The results are those of running the steps in the
/// order declared, and steps are reordered only as far as their buffers allow. No method returns an error: the first
/// mistake is remembered, and fails the build. Use it only in the source function, on that function's thread.
template <Stream S>
class Builder {
 public:
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;
  ~Builder() = default;

  /// Returns the constants and shapes that this plan is being built for.
  [[nodiscard]] const Specialization& spec() const { return spec_; }

  /// Declares memory of the caller's that steps only read. `array` may be left out if the argument is a `Shaped` array
  /// of numbers, whose size is in the key.
  Buffer Parameter(std::string name, Position position, std::optional<Array> array = std::nullopt) {
    return AddExternal(std::move(name), Layout::Role::kParameter, position, std::move(array));
  }

  /// Declares memory of the caller's that steps write. If an earlier Parameter has the same position, the result
  /// aliases it and starts with its contents.
  Buffer Result(std::string name, Position position, std::optional<Array> array = std::nullopt) {
    return AddExternal(std::move(name), Layout::Role::kResult, position, std::move(array));
  }

  /// Declares memory in the Runner's arena, which lives only from the first step that uses it to the last.
  Buffer Temporary(std::string name, const Array& array) {
    return graph_.AddBuffer(std::move(name), Layout::Role::kTemporary, array, std::nullopt);
  }

  /// Declares a number or enum that the caller passes at each run.
  plan::Value Value(std::string name, std::size_t parameter) {
    const auto& parameters = spec_.declaration().parameters;
    const ValueType type = parameter < parameters.size() ? parameters[parameter].type : ValueType{};
    if (type.form != ValueType::Form::kScalar)
      graph_.Fail(detail::Quoted(name) + " is not at a parameter that is declared as a number or enum");
    return graph_.AddValue(std::move(name), parameter, type.element);
  }

  /// Lets callers pass one address for both. Steps that read the parameter then run before any other step overwrites
  /// it. A step that does both must be able to work in place.
  void Alias(const Buffer& result, const Buffer& parameter) { graph_.Alias(result, parameter); }

  /// Makes `later` run after `earlier`. Use it for a dependency that no buffer shows.
  void Order(const Step& earlier, const Step& later) { graph_.Order(earlier, later); }

  /// Adds a call of `kernel`. Each argument is an Access for a pointer, span or View; a Value; a vector of Operand for
  /// `Dynamic`; or a fixed value. A fixed value is copied, with the contents of a span or string view. A launch
  /// configuration is given each run's stream.
  template <hotforge::Backend B, FunctionType F, class... Arguments>
  Step Kernel(std::string label, const Program<B, F>& kernel, const Arguments&... arguments) {
    return AddStep(std::move(label), Layout::Kind::kKernel,
                   [&] { return detail::MakeKernelThunk<S>(graph_, kernel, arguments...); });
  }

  /// Copies one buffer to another of the same size.
  Step Copy(std::string label, const Buffer& to, const Buffer& from) {
    return AddCopy(std::move(label), detail::Direction::kWithin, to, from);
  }
  /// Copies from a buffer of the caller's that is in the host's memory.
  Step CopyIn(std::string label, const Buffer& to, const Buffer& from) {
    return AddCopy(std::move(label), detail::Direction::kIn, to, from);
  }
  /// Copies to a result that is in the host's memory.
  Step CopyOut(std::string label, const Buffer& to, const Buffer& from) {
    return AddCopy(std::move(label), detail::Direction::kOut, to, from);
  }

  /// Sets every byte of a buffer to `value`.
  Step Fill(std::string label, const Buffer& to, std::uint8_t value) {
    return AddStep(std::move(label), Layout::Kind::kFill, [&] {
      graph_.AddOperand(Write(to));
      return std::make_unique<detail::FillThunk<S>>(value, to.bytes());
    });
  }

  /// Writes the elements' addresses to `to`. A step that reads `to`, or a copy of it, is assumed to read or write each
  /// element as that element's Access says.
  Step Tuple(std::string label, const Buffer& to, const std::vector<Access>& elements) {
    return AddStep(std::move(label), Layout::Kind::kTuple, [&] {
      graph_.AddOperand(Write(to.Slice(0, elements.size() * sizeof(void*))), alignof(void*));
      for (const Access& element : elements) graph_.AddOperand(element);
      return std::make_unique<detail::TupleThunk<S>>();
    });
  }

  /// Calls `callback` on the host when the stream reaches this step, unless the stream has failed. It must not use any
  /// stream, event or device. Callbacks run in the order that they were declared.
  Step Callback(std::string label, std::function<void(const Addresses&)> callback,
                const std::vector<Access>& buffers = {}) {
    return AddStep(std::move(label), Layout::Kind::kCallback, [&] {
      graph_.Require(callback != nullptr, "its callback is empty");
      for (const Access& buffer : buffers) graph_.AddOperand(buffer);
      return std::make_unique<detail::CallbackThunk<S>>(std::move(callback));
    });
  }

  /// The steps that `add_steps` declares stay together and in order, and are also profiled as one.
  template <std::invocable AddSteps>
  Step Sequence(std::string label, const AddSteps& add_steps) {
    Step step =
        AddStep(std::move(label), Layout::Kind::kSequence, [] { return std::make_unique<detail::SequenceThunk<S>>(); });
    const absl::Cleanup end = [this] { graph_.EndSequence(); };
    add_steps();
    return step;
  }

 private:
  friend class Backend<S>;

  explicit Builder(const Specialization& spec) : spec_(spec) {}

  Buffer AddExternal(std::string name, Layout::Role role, Position position, std::optional<Array> given) {
    const absl::StatusOr<Array> array = detail::ArrayAt(spec_, position, std::move(given), items_[position.parameter]);
    if (!array.ok()) {
      graph_.Fail(detail::Quoted(name) + ' ' + std::string(array.status().message()));
      return graph_.AddBuffer(std::move(name), role, {}, position);
    }
    const ElementType passed = position.item ? items_[position.parameter][*position.item].type()
                                             : spec_.declaration().parameters[position.parameter].type.element;
    return graph_.AddBuffer(std::move(name), role, *array, position, passed);
  }

  template <std::invocable MakeThunk>
  Step AddStep(std::string label, Layout::Kind kind, const MakeThunk& make_thunk) {
    Step step = graph_.BeginStep(std::move(label), kind);
    thunks_.push_back(make_thunk());
    graph_.EndStep();
    return step;
  }

  Step AddCopy(std::string label, detail::Direction direction, const Buffer& to, const Buffer& from) {
    return AddStep(std::move(label), Layout::Kind::kCopy, [&] {
      graph_.AddOperand(Write(to));
      graph_.AddOperand(Read(from));
      graph_.Require(to.bytes() == from.bytes(), "it copies between buffers of different sizes; use Slice");
      if (direction != detail::Direction::kWithin && graph_.status().ok()) {
        const detail::Use& on_host = graph_.nodes().back().operands[direction == detail::Direction::kIn ? 1 : 0];
        graph_.Require(!graph_.IsTemporary(on_host), "it takes a temporary for the host's memory; use Copy");
      }
      return std::make_unique<detail::CopyThunk<S>>(direction, to.bytes());
    });
  }

  const Specialization& spec_;
  std::map<std::size_t, std::vector<Argument>> items_;  // Caches each `Dynamic` parameter's decoded items.
  detail::Graph graph_;
  std::vector<std::unique_ptr<detail::Thunk<S>>> thunks_;
};

}  // namespace hotforge::plan
