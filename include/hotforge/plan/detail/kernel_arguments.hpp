#pragma once

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <hotforge/argument.hpp>
#include <hotforge/params.hpp>
#include <hotforge/plan/addresses.hpp>
#include <hotforge/plan/array.hpp>
#include <hotforge/plan/detail/graph.hpp>
#include <hotforge/plan/operand.hpp>
#include <hotforge/stream/stream.hpp>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

// Each Bind function checks one argument of a kernel step while the plan is built. It returns a function that takes a
// run's stream and addresses, and gives the value to pass to the kernel. That function owns everything it needs,
// because the Builder is gone before the plan runs.
namespace hotforge::plan::detail {

using hotforge::detail::kIsSpan;
using hotforge::detail::kIsStridedView;
using hotforge::detail::kIsView;

/// Matches a launch configuration, such as `cuda::Launch`, whose `stream` can be set to a stream of type `S`.
template <class T, class S>
concept LaunchOn = requires(T launch, S& stream) { launch.stream = stream; };

/// Adds `access` as an operand that the kernel sees as an array of `Element`, and returns the operand's index. The
/// elements must be const exactly when the step does not write them.
template <class Element>
std::size_t AddElements(Graph& graph, const Access& access) {
  graph.Require(!std::is_const_v<Element> || !access.writes, "it writes a buffer that the kernel takes as const");
  graph.Require(std::is_const_v<Element> || access.writes,
                "the kernel could write a buffer that is only Read; make its parameter const");
  return graph.AddOperand(access, alignof(std::conditional_t<std::is_void_v<Element>, char, Element>),
                          ElementTypeOf<Element>());
}

/// Binds a buffer to a parameter of type `T`, which is a pointer, a span or a view. A strided view gets dense strides.
template <class T>
auto BindBuffer(Graph& graph, const Access& access) {
  if constexpr (std::is_pointer_v<T>) {
    return [i = AddElements<std::remove_pointer_t<T>>(graph, access)](const void*, const Addresses& at) {
      return static_cast<T>(at[i]);
    };
  } else if constexpr (kIsSpan<T>) {
    using Element = typename T::element_type;
    const std::size_t count = access.buffer.bytes() / sizeof(Element);
    graph.Require(T::extent == std::dynamic_extent || T::extent == count, "a buffer has another length than its span");
    return [count, i = AddElements<Element>(graph, access)](const void*, const Addresses& at) {
      return T(static_cast<Element*>(at[i]), count);
    };
  } else if constexpr (kIsStridedView<T>) {
    using Dense = View<std::remove_pointer_t<decltype(T::data)>, T().extents.size()>;
    return
        [dense = BindBuffer<Dense>(graph, access)](const void*, const Addresses& at) { return T(dense(nullptr, at)); };
  } else {
    static_assert(kIsView<T>, "hotforge: a buffer can be passed only as a pointer, a span or a View");
    using Element = std::remove_pointer_t<decltype(T::data)>;
    const std::size_t i = AddElements<Element>(graph, access);
    const auto count = static_cast<std::int64_t>(access.buffer.bytes() / sizeof(Element));
    const Array array{access.buffer.extents().value_or(std::vector{count}), sizeof(Element)};
    T view;
    if (array.extents.size() != view.extents.size()) {
      graph.Require(false, std::string("a buffer of rank ").append(std::to_string(array.extents.size())) +
                               " is passed as a View of rank " + std::to_string(view.extents.size()) + "; use Reshape");
    }
    graph.Require(array.bytes() <= access.buffer.bytes(), "a View's extents are out of its buffer's range");
    if (graph.status().ok()) std::ranges::copy(array.extents, view.extents.begin());
    return [view, i](const void*, const Addresses& at) { return T{static_cast<Element*>(at[i]), view.extents}; };
  }
}

/// Binds a number that the caller passes at each run. Its bits arrive in place of an address.
template <Scalar T>
auto BindValue(Graph& graph, const Value& value) {
  return [i = graph.AddOperand(value, ElementTypeOf<T>())](const void*, const Addresses& at) {
    const auto bits = reinterpret_cast<std::uintptr_t>(at[i]);
    T number{};
    std::memcpy(&number, &bits, sizeof number);
    return number;
  };
}

/// Binds a list of buffers and constants to a `Dynamic` parameter.
inline auto BindOperands(Graph& graph, std::span<const Operand> operands) {
  /// Holds what is needed to make one `Argument` at each run: a constant's `contents`, or a buffer's `operand` index.
  struct Item {
    Binding binding;
    ElementType type;
    std::vector<std::int64_t> extents;
    std::vector<std::uint64_t> contents{};
    std::size_t operand = 0;
  };
  std::vector<Item> items;
  items.reserve(operands.size());
  for (const auto& [argument, access] : operands) {
    const Array array = ArrayOf(argument);
    Item& item = items.emplace_back(Item{argument.binding(), argument.type(), array.extents});
    const bool constant = item.binding == Binding::kConstant;
    graph.Require(constant != access.has_value(), "an operand must be either a constant or a buffer");
    if (access) {
      item.operand = graph.AddOperand(*access, array.alignment, array.type);
      graph.Require(array.bytes() <= access->buffer.bytes(), "an operand's extents are out of its buffer's range");
    } else if (array.bytes() != 0) {
      graph.Require(array.bytes() != SIZE_MAX && argument.data() != nullptr, "a constant operand has no contents");
      if (!graph.status().ok()) break;
      item.contents.resize(hotforge::detail::WordsFor(array.bytes()));
      std::memcpy(item.contents.data(), argument.data(), array.bytes());
    }
  }
  return [items = std::move(items)](const void*, const Addresses& at) {
    absl::InlinedVector<Argument, 32> arguments;
    for (const Item& item : items) {
      arguments.push_back(
          item.binding == Binding::kConstant ? Argument::Constant(item.type, item.contents.data(), item.extents)
          : item.binding == Binding::kShaped ? Argument::Shaped(item.type, at[item.operand], item.extents)
                                             : Argument::Runtime(item.type, at[item.operand], item.extents));
    }
    return arguments;
  };
}

/// Binds a value that is the same at every run. The contents of a span or string view are copied, and a launch
/// configuration gets each run's stream.
template <class T, Stream S>
auto BindFixed(T value) {
  if constexpr (LaunchOn<T, S>) {
    return [value](S* stream, const Addresses&) {
      T launch = value;
      if (stream != nullptr) launch.stream = *stream;
      return launch;
    };
  } else if constexpr (std::same_as<T, std::string_view>) {
    return [text = std::string(value)](const void*, const Addresses&) { return T(text); };
  } else if constexpr (kIsSpan<T>) {
    static_assert(std::is_const_v<typename T::element_type>, "hotforge: pass memory that a kernel writes as a buffer");
    return [copy = absl::InlinedVector<typename T::value_type, 1>(value.begin(), value.end())](
               const void*, const Addresses&) { return T(copy.data(), copy.size()); };
  } else {
    return [value = std::move(value)](const void*, const Addresses&) -> const T& { return value; };
  }
}

/// Chooses how to bind `given` to the kernel's declared parameter `P`.
template <class P, Stream S, class Given>
auto Bind(Graph& graph, const Given& given) {
  using T = std::remove_cvref_t<hotforge::detail::Passed<P>>;
  constexpr Keyed kKeyed = hotforge::detail::ParameterOf<P>().keyed;
  if constexpr (kKeyed == Keyed::kDynamic) {
    return BindOperands(graph, given);
  } else if constexpr (std::same_as<Given, Access>) {
    static_assert(kKeyed == Keyed::kNothing || kKeyed == Keyed::kExtents || kKeyed == Keyed::kStrides,
                  "hotforge: a buffer is not known when the kernel is compiled, so it cannot be a constant");
    return BindBuffer<T>(graph, given);
  } else if constexpr (std::same_as<Given, Value>) {
    static_assert(kKeyed == Keyed::kNothing, "hotforge: a Value is not known when the kernel is compiled");
    return BindValue<T>(graph, given);
  } else {
    static_assert(
        std::convertible_to<const Given&, T>,
        "hotforge: a step's argument does not fit the kernel's parameter; wrap a buffer in Read, Write or Update");
    return BindFixed<T, S>(static_cast<T>(given));
  }
}

}  // namespace hotforge::plan::detail
