#pragma once

#include <cstddef>
#include <cstdint>
#include <hotforge/cpu/detail/convention.hpp>
#include <hotforge/cpu/source.hpp>
#include <hotforge/detail/key/facts_of_key.hpp>
#include <hotforge/detail/key/value_kinds.hpp>
#include <hotforge/params.hpp>
#include <hotforge/specialization.hpp>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

// Describes a kernel's constants for the compiler: numbers and shapes by their bytes, and all else by facts.
namespace hotforge::cpu::detail {

template <Scalar T>
SlotValue SlotOf(std::span<const T> numbers) {
  if (numbers.empty()) return {};
  return {.bytes = std::string(reinterpret_cast<const char*>(numbers.data()), numbers.size_bytes())};
}

/// Returns what `spec` fixes about a constant that the caller passes as a `T`.
template <class T>
SlotValue SlotOfConstant(const Specialization& spec, std::size_t parameter) {
  using hotforge::detail::KeyAccess;
  const hotforge::detail::Node key(KeyAccess::Words(spec, parameter).data());
  if constexpr (Scalar<T> && !hotforge::detail::GraphRoot<T>) {
    const T number = spec.Constant<T>(parameter);
    return SlotOf(std::span(&number, 1));
  } else {
    auto [facts, notes] = hotforge::detail::FactsOfConstant<T>(key, KeyAccess::NotesOf(spec, parameter));
    const bool is_counted = BySequence<T> && !hotforge::detail::GraphRoot<T>;
    return {.count = is_counted ? static_cast<std::int64_t>(key.count()) : -1,
            .facts = std::move(facts),
            .notes = std::move(notes)};
  }
}

/// Returns what `spec` fixes about the declared parameter `P`. An empty result leaves the whole argument to the caller.
template <class P>
SlotValue FillSlot([[maybe_unused]] const Specialization& spec, [[maybe_unused]] std::size_t parameter) {
  constexpr Keyed kKeyed = hotforge::detail::ParameterOf<P>().keyed;
  if constexpr (kKeyed == Keyed::kExtents) {
    return SlotOf(spec.KnownExtents(parameter));
  } else if constexpr (kKeyed == Keyed::kStrides) {
    std::vector<std::int64_t> numbers = spec.Strides(parameter);
    const std::span<const std::int64_t> extents = spec.KnownExtents(parameter);
    numbers.insert(numbers.begin(), extents.begin(), extents.end());
    return SlotOf<std::int64_t>(numbers);
  } else if constexpr (kKeyed == Keyed::kValue) {
    return spec.IsKnown(parameter) ? SlotOfConstant<std::remove_cvref_t<hotforge::detail::Passed<P>>>(spec, parameter)
                                   : SlotValue();
  } else {
    return {};
  }
}

template <class... Params>
std::vector<SlotValue> FillSlots([[maybe_unused]] const Specialization& spec) {
  [[maybe_unused]] std::size_t parameter = 0;
  return {FillSlot<Params>(spec, parameter++)...};
}

}  // namespace hotforge::cpu::detail
