#pragma once

#include <hotforge/declaration.hpp>
#include <hotforge/detail/base/standard_types.hpp>
#include <hotforge/params.hpp>
#include <string_view>
#include <type_traits>

namespace hotforge {

/// Marks an object that seldom changes, such as a parsed expression or a compiled filter. It needs no list of members
/// and promises nothing: the code is specialized for whatever in the object steers it, and checks that as it runs.
///
/// For a class the caller passes a `const T&`. A pointer, a reference, a span or a string view is passed as it is
/// written, and what a pointer points to may be incomplete. Only a kernel on the CPU gains from this mark.
template <class T>
struct Stable {};

/// \cond
template <class T>
struct ParamTraits<Stable<T>> {
  static_assert(!std::is_arithmetic_v<T> && !std::is_enum_v<T>,
                "hotforge: Stable is for an object or a pointer; mark a number as Const");

  using BuiltIn = Stable<T>;
  using Passed = std::conditional_t<std::is_reference_v<T> || std::is_pointer_v<T> || detail::kIsSpan<T> ||
                                        std::is_same_v<T, std::string_view>,
                                    T, const T&>;
  static constexpr Keyed kKeyed = Keyed::kStable;
  [[gnu::always_inline]] static void Encode(KeySink auto& sink, const std::remove_reference_t<Passed>& /*object*/) {
    sink.StableObject();
  }
};
/// \endcond

}  // namespace hotforge
