#pragma once

#include <concepts>
#include <hotforge/cpu/detail/convention.hpp>
#include <type_traits>

namespace hotforge::cpu::detail {

// These overloads give the plain function that a kernel amounts to. A member function takes its object first.
template <class R, class... A>
auto PrototypeOf(R (*)(A...)) -> R (*)(A...);
template <class R, class C, class... A>
auto PrototypeOf(R (C::*)(A...)) -> R (*)(C&, A...);
template <class R, class C, class... A>
auto PrototypeOf(R (C::*)(A...) const) -> R (*)(const C&, A...);
template <class R, class C, class... A>
auto PrototypeOf(R (C::*)(A...) &) -> R (*)(C&, A...);
template <class R, class C, class... A>
auto PrototypeOf(R (C::*)(A...) const&) -> R (*)(const C&, A...);
template <class R, class C, class... A>
auto PrototypeOf(R (C::*)(A...) &&) -> R (*)(C&&, A...);

template <auto Kernel>
concept KernelFunction = requires { detail::PrototypeOf(Kernel); };

template <auto Kernel>
  requires KernelFunction<Kernel>
using KernelPrototype = std::remove_pointer_t<decltype(detail::PrototypeOf(Kernel))>;

/// Holds if a kernel's parameter of type `Taken` can receive what the program passes as `Passed`. The types must be the
/// same, or be passed in the same way, as `T` and `const T&` are for a class.
template <class Taken, class Passed>
concept TakesAsPassed = std::same_as<Taken, Passed> ||
                        (kFormOf<Taken> == kFormOf<Passed> &&
                         std::same_as<hotforge::detail::Unborrowed<Taken>, hotforge::detail::Unborrowed<Passed>>);

}  // namespace hotforge::cpu::detail
