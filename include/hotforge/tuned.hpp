#pragma once

#include <array>
#include <hotforge/declaration.hpp>
#include <hotforge/detail/key/tuned_values.hpp>
#include <hotforge/element_type.hpp>
#include <hotforge/params.hpp>

namespace hotforge {

/// Marks a parameter for which the cache finds the fastest of `kValues`, for each signature, by timing real calls.
/// Every value must give a right result. The caller passes a `T`, which the fallback gets, and which is tried first if
/// it is listed. A backend sees a `Const<T>`.
template <Scalar T, T... kValues>
struct Tuned {};

/// Makes a `Tuned` parameter part of the key. Only the library uses its members.
template <Scalar T, T... kValues>
struct ParamTraits<Tuned<T, kValues...>> {
  static_assert(sizeof...(kValues) >= 1 && sizeof...(kValues) <= detail::kMostCandidates,
                "hotforge: a Tuned parameter lists from 1 to 64 values");
  /// \cond
  using BuiltIn = Tuned<T, kValues...>;
  using Passed = T;
  static constexpr Keyed kKeyed = Keyed::kValue;

  // Writes the caller's value if it is listed, and else the first one that is.
  [[gnu::always_inline]] static void Encode(KeySink auto& sink, T value) {
    const auto& listed = detail::kTunedValues<BuiltIn>;
    sink.TunedValue(((detail::BitsOf(value) == detail::BitsOf(kValues)) || ...) ? value : listed[0]);
  }
  /// \endcond
};

namespace detail {

template <Scalar T, T... kValues>
inline constexpr std::array<T, sizeof...(kValues)> kTunedValues<Tuned<T, kValues...>>{kValues...};

}  // namespace detail
}  // namespace hotforge
