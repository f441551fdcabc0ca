#pragma once

#include <concepts>
#include <cstddef>
#include <hotforge/cpu/source.hpp>
#include <hotforge/detail/key/graph_kinds.hpp>
#include <hotforge/detail/key/walked_graph.hpp>
#include <hotforge/specialization.hpp>
#include <type_traits>
#include <vector>

// These functions give a slot the facts of a constant that is not flat, such as a vector or a tree.
namespace hotforge::cpu::detail {

inline SlotValue SlotOfGraph(const Specialization& spec, std::size_t parameter) {
  using hotforge::detail::KeyAccess;
  const auto words = KeyAccess::Words(spec, parameter).subspan(1);
  return {.facts = {words.begin(), words.end()}, .notes = *KeyAccess::NotesOf(spec, parameter)};
}

/// Says whether a `T` that is keyed by its values can be made again from its key, with each value in the place that the
/// caller's object has it. `Around` has the types that hold `T`.
template <class T, class... Around>
constexpr bool CanBeRebuilt() {
  namespace core = hotforge::detail;
#ifndef __GLIBCXX__
  return false;  // Only that library's layouts are known to follow from the type alone.
#endif
  if constexpr (Scalar<T> || core::Text<T> || (std::same_as<T, Around> || ...)) {
    return !std::is_const_v<T>;
  } else if constexpr (core::kIsSpan<T>) {
    return std::is_const_v<typename T::element_type> && core::PackedSequence<T> && std::default_initializable<T>;
  } else if constexpr (!core::Keyable<T> || core::StringMap<T> || !std::is_default_constructible_v<T>) {
    return false;
  } else if constexpr (core::kIsInstanceOf<T, std::vector> && !requires {
                         requires std::same_as<T, std::vector<typename T::value_type>> &&
                                      !std::same_as<T, std::vector<bool>>;
                       }) {
    return false;
  } else if constexpr (core::HanaStruct<T>) {
    // An accessor that is a function of the user's could return any place.
    return std::is_move_constructible_v<T> && core::HasPlainMembers<T>() &&
           []<class... Parts>(core::TypeList<Parts...>) {
             return (CanBeRebuilt<std::remove_reference_t<Parts>, T, Around...>() && ...);
           }(core::PartsOf<T>());
  } else {
    return []<class... Parts>(core::TypeList<Parts...>) {
      return ((CanBeRebuilt<Parts, T, Around...>() && (!(core::Optional<T>) || std::is_move_assignable_v<Parts>)) &&
              ...);
    }(core::PartsOf<T>());
  }
}

/// A rebuilt value shares no part with another, and has no capacity or address among its facts. So those facts hold for
/// every argument with the same key.
template <class T>
SlotValue SlotOfRebuilt(const T& value) {
  const hotforge::detail::WalkedGraph graph(value, SIZE_MAX);
  if (graph.fault() != hotforge::detail::WalkFault::kNone) return {};
  return {.facts = {graph.words().begin(), graph.words().end()}, .notes = graph.Notes()};
}

}  // namespace hotforge::cpu::detail
