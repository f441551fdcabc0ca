#pragma once

#include <absl/container/inlined_vector.h>
#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <hotforge/argument.hpp>
#include <hotforge/plan/array.hpp>
#include <hotforge/plan/detail/graph.hpp>
#include <hotforge/specialization.hpp>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

// A plan's externals are what its caller passes: parameters, results and values. This file finds their sizes when the
// plan is built, and checks the caller's arguments against them at each run.
namespace hotforge::plan::detail {

/// Checks that `position` names memory that a plan can use, and returns its Array: `given` if there is one, or else the
/// one that the key describes. `items` caches a `Dynamic` parameter's decoded items between calls. An error's message
/// is written to follow the buffer's name.
inline absl::StatusOr<Array> ArrayAt(const Specialization& spec, Position position, std::optional<Array> given,
                                     std::vector<Argument>& items) {
  using Form = ValueType::Form;
  const std::vector<Parameter>& parameters = spec.declaration().parameters;
  if (position.parameter >= parameters.size()) return absl::InvalidArgumentError("is not a declared parameter");
  if (position.parameter == 0) return absl::InvalidArgumentError("is at parameter 0, which is the Runner");
  const Parameter& declared = parameters[position.parameter];
  if ((declared.keyed == Keyed::kDynamic) != position.item.has_value()) {
    return absl::InvalidArgumentError("needs an item's number if its parameter is Dynamic, and only then");
  }
  Argument keyed;
  if (position.item) {
    if (items.empty()) items = spec.Arguments(position.parameter);
    if (*position.item >= items.size()) return absl::InvalidArgumentError("is not an item of its parameter");
    keyed = items[*position.item];
  } else if (declared.keyed == Keyed::kExtents) {
    keyed = Argument::Shaped(declared.type.element, nullptr, spec.Extents(position.parameter));
  } else if (declared.type.form == Form::kScalar || declared.type.form == Form::kObject) {
    return absl::InvalidArgumentError("is not a pointer, a span or a View");
  }
  // A caller may change or drop a constant as soon as the call returns, and a plan runs later.
  if (declared.keyed == Keyed::kValue || keyed.binding() == Binding::kConstant) {
    return absl::InvalidArgumentError("is a constant; read it from spec()");
  }
  if (given) return *std::move(given);
  if (keyed.binding() == Binding::kShaped && SizeOf(keyed.type()) != 0) return ArrayOf(keyed);
  return absl::InvalidArgumentError("has no size in the key; give an Array");
}

/// Describes one argument of a run without its C++ type. It borrows from the caller, so it is used only on the caller's
/// thread, before the plan's call returns.
struct RunArgument {
  std::uintptr_t bits = 0;       // An address, or the bits of a number.
  std::size_t bytes = SIZE_MAX;  // SIZE_MAX if the type does not tell the size.
  bool writable = true;
  std::span<const Argument> items{};  // Only a `Dynamic` argument has items.

  template <class T>
  static RunArgument Of(const T& argument) {
    constexpr ValueType::Form kForm = hotforge::detail::ValueTypeOf<T>().form;
    if constexpr (std::same_as<T, std::span<const Argument>>) {
      return {.items = argument};
    } else if constexpr (Scalar<T>) {
      RunArgument given;
      std::memcpy(&given.bits, &argument, sizeof argument);
      return given;
    } else if constexpr (kForm == ValueType::Form::kPointer) {
      return At(argument, SIZE_MAX);
    } else if constexpr (kForm == ValueType::Form::kSequence) {
      return At(argument.data(), argument.size() * sizeof(*argument.data()));
    } else if constexpr (kForm == ValueType::Form::kView) {
      return At(argument.data, BytesOf(argument.extents, sizeof(*argument.data)));
    } else {
      return {};
    }
  }

  [[nodiscard]] RunArgument Item(std::size_t i) const {
    const Argument& item = items[i];
    const bool sized = SizeOf(item.type()) != 0 && (item.binding() == Binding::kShaped || !item.extents().empty());
    return {reinterpret_cast<std::uintptr_t>(item.data()),
            sized ? BytesOf(item.extents(), SizeOf(item.type())) : SIZE_MAX};
  }

 private:
  template <class T>
  static RunArgument At(T* data, std::size_t size) {
    return {reinterpret_cast<std::uintptr_t>(data), size, !std::is_const_v<T>};
  }

  /// Returns 0 if an extent is negative or the product overflows, so that the argument is refused as too small.
  static std::size_t BytesOf(std::span<const std::int64_t> extents, std::size_t size) {
    for (const std::int64_t extent : extents) {
      if (extent < 0 || __builtin_mul_overflow(size, extent, &size)) return 0;
    }
    return size;
  }
};

/// Lists a plan's parameters, results and values, and checks a run's arguments against them. It is filled once while
/// the plan is built. After that any thread may call `ResolveBases`.
class Externals {
 public:
  /// Adds the graph's parameters, results and values. Returns, for each of the graph's storages, the index of its base
  /// address in a run. Temporaries get index 0, which is the arena.
  std::vector<std::size_t> AddBuffersOf(const Graph& graph) {
    std::vector<std::size_t> bases(graph.storages().size(), 0);
    for (std::size_t i = 0; i < bases.size(); ++i) {
      const Graph::Storage& storage = graph.storages()[i];
      if (!storage.position) continue;
      externals_.push_back({storage.buffer, *storage.position, storage.aliased_parameter.value_or(i)});
      bases[i] = externals_.size();
    }
    for (External& external : externals_) external.alias_base = bases[external.alias_base];
    return bases;
  }

  /// Checks a run's arguments and returns its base addresses. Element 0 is left for the Runner to set to the arena.
  [[nodiscard]] absl::StatusOr<std::vector<std::uintptr_t>> ResolveBases(std::span<const RunArgument> arguments) const {
    std::vector<std::uintptr_t> bases(1 + externals_.size());
    for (std::size_t i = 0; i < externals_.size(); ++i) {
      const auto& [buffer, position, alias_base] = externals_[i];
      const RunArgument& whole = arguments[position.parameter];
      const RunArgument given = position.item ? whole.Item(*position.item) : whole;
      bases[i + 1] = given.bits;
      if (buffer.bytes == 0) continue;
      if (given.bits == 0) return ArgumentError(externals_[i], "is null");
      if ((given.bits & (buffer.alignment - 1)) != 0)
        return ArgumentError(externals_[i],
                             "is not aligned as the plan declares, to " + std::to_string(buffer.alignment) + " bytes");
      if (given.bytes < buffer.bytes) {
        return ArgumentError(externals_[i], "is smaller than the plan declares: " + std::to_string(given.bytes) +
                                                " bytes, and not " + std::to_string(buffer.bytes));
      }
      if (buffer.role == Role::kResult && !given.writable)
        return ArgumentError(externals_[i], "is const, so it cannot be a result");
    }
    if (absl::Status status = CheckOverlaps(bases); !status.ok()) return status;
    return bases;
  }

 private:
  /// Describes one parameter, result or value, and which argument supplies it.
  struct External {
    Layout::Buffer buffer;
    Position position;
    std::size_t alias_base;  // The base index of the parameter that it may alias, or else its own.
  };

  static absl::Status ArgumentError(const External& external, const std::string& problem) {
    return absl::InvalidArgumentError(Quoted(external.buffer.name) + ", argument " +
                                      std::to_string(external.position.parameter) + ", " + problem);
  }

  /// Refuses a result that overlaps another buffer, since the schedule assumes that buffers are distinct. Parameters
  /// may overlap each other.
  [[nodiscard]] absl::Status CheckOverlaps(const std::vector<std::uintptr_t>& bases) const {
    /// Holds the addresses that one external covers in this run.
    struct Range {
      std::uintptr_t begin;
      std::uintptr_t end;
      const External* external;
    };
    absl::InlinedVector<Range, 16> ranges;
    for (const External& external : externals_) {
      const std::uintptr_t begin = bases[ranges.size() + 1];
      ranges.push_back({begin, begin + external.buffer.bytes, &external});
    }
    // A result that starts where its aliased parameter does is allowed, so merge the two into one range.
    for (Range& result : ranges) {
      Range& parameter = ranges[result.external->alias_base - 1];
      if (&parameter == &result || parameter.begin != result.begin) continue;
      result.end = std::max(result.end, std::exchange(parameter.end, parameter.begin));
    }
    std::ranges::sort(ranges, {}, &Range::begin);
    // These are the ranges so far that end last: of all, and of the results.
    Range furthest{};
    Range furthest_result{};
    for (const Range& range : ranges) {
      if (range.begin == range.end) continue;
      const bool is_result = range.external->buffer.role == Role::kResult;
      if (const Range& other = is_result ? furthest : furthest_result; other.end > range.begin) {
        return ArgumentError(*range.external, std::string("overlaps ").append(Quoted(other.external->buffer.name)) +
                                                  "; a result may only start where a parameter that it aliases does");
      }
      if (range.end > furthest.end) furthest = range;
      if (is_result) furthest_result = range;
    }
    return absl::OkStatus();
  }

  std::vector<External> externals_;
};

}  // namespace hotforge::plan::detail
