#pragma once

#include <hotforge/detail/key/facts_of_key.hpp>

#include "wire.hpp"

// Each job for the specializer has these.
namespace hotforge::wire {

template <>
inline constexpr std::tuple kMembers<detail::GraphNotes>{
    &detail::GraphNotes::type_names, &detail::GraphNotes::type_of_node, &detail::GraphNotes::element_bytes};
template <>
inline constexpr std::tuple kMembers<detail::ConstantFacts>{&detail::ConstantFacts::facts,
                                                            &detail::ConstantFacts::notes};

}  // namespace hotforge::wire
