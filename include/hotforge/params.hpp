#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hotforge/argument.hpp>
#include <hotforge/declaration.hpp>
#include <hotforge/detail/key/encoder.hpp>
#include <hotforge/view.hpp>
#include <span>
#include <type_traits>

namespace hotforge {

/// Marks a parameter whose value is in the key. The caller passes a `T`.
template <class T>
struct Const {};

/// Marks a parameter whose extents are in the key. The caller passes a `View<T, Rank>`.
template <class T, std::size_t Rank>
struct Shaped {};

/// Marks a parameter that stands for any number of arguments. The caller passes a span of `Argument`.
struct Dynamic {};

/// What `ParamTraits::Encode` writes to. `Value` takes anything that `Const` does.
template <class S>
concept KeySink = requires(S& sink, std::span<const std::int64_t> extents) {
  sink.Value(0);
  sink.Shape(ElementType::kF32, extents);
};

/// Defines a parameter's key. Specialize it to key a type of your own:
///
///     template <>
///     struct hotforge::ParamTraits<Tensor> {
///       static void Encode(KeySink auto& sink, const Tensor& array) { sink.Value(array.stride); }
///     };
///
/// `Encode` must write the same values whenever it is given the same argument. The caller passes a `const P&`
/// unless the specialization names another type as `Passed`.
template <class P>
struct ParamTraits {
  /// @cond
  using Unmarked = P;
  /// @endcond
};

/// @cond
template <class T>
struct ParamTraits<Const<T>> {
  static_assert(detail::ExplainConstant<std::remove_cvref_t<T>>());
  using BuiltIn = Const<T>;
  static constexpr Keyed kKeyed = Keyed::kValue;
  [[gnu::always_inline]] static void Encode(KeySink auto& sink, const T& value) { sink.Value(value); }
};

template <class T, std::size_t Rank>
struct ParamTraits<Shaped<T, Rank>> {
  using BuiltIn = Shaped<T, Rank>;
  using Passed = const View<T, Rank>&;  // A copy would go through memory, and delay the hash.
  static constexpr Keyed kKeyed = Keyed::kExtents;
  [[gnu::always_inline]] static void Encode(KeySink auto& sink, Passed view) {
    sink.Shape(detail::ValueTypeOf<T*>().element, std::span<const std::int64_t, Rank>(view.extents));
  }
};

template <>
struct ParamTraits<Dynamic> {
  using BuiltIn = Dynamic;
  using Passed = std::span<const Argument>;
  static constexpr Keyed kKeyed = Keyed::kDynamic;
  static void Encode(KeySink auto& sink, Passed arguments) { sink.Arguments(arguments); }
};
/// @endcond

namespace detail {

template <class P>
using TraitsOf = ParamTraits<std::remove_cvref_t<P>>;

// Both tests name the parameter, so that traits which inherit from these are still taken as a user's.
template <class P>
concept UnmarkedParam = std::same_as<typename TraitsOf<P>::Unmarked, std::remove_cvref_t<P>>;
template <class P>
concept BuiltInParam = std::same_as<typename TraitsOf<P>::BuiltIn, std::remove_cvref_t<P>>;

template <class P>
struct DefaultPassed {
  using Type = const P&;
};
template <class T>
struct DefaultPassed<Const<T>> {
  using Plain = std::remove_cvref_t<T>;
  using Type = std::conditional_t<ValueTypeOf<Plain>().form == ValueType::Form::kObject, const Plain&, Plain>;
};

template <class P>
constexpr auto FindPassed() {
  if constexpr (UnmarkedParam<P>) {
    return std::type_identity<P>{};
  } else if constexpr (requires { typename TraitsOf<P>::Passed; }) {
    return std::type_identity<typename TraitsOf<P>::Passed>{};
  } else {
    return std::type_identity<typename DefaultPassed<std::remove_cvref_t<P>>::Type>{};
  }
}

/// The type that callers pass for the declared parameter `P`.
template <class P>
using Passed = typename decltype(FindPassed<P>())::type;

template <class P>
inline constexpr bool kIsWidenable = false;

template <class P>
constexpr Parameter ParameterOf() {
  if constexpr (BuiltInParam<P>) {
    return {ValueTypeOf<Passed<P>>(), TraitsOf<P>::kKeyed, kIsWidenable<std::remove_cvref_t<P>>};
  } else {
    return {ValueTypeOf<Passed<P>>(), UnmarkedParam<P> ? Keyed::kNothing : Keyed::kCustom};
  }
}

template <class P>
inline constexpr bool kIsStable = ParameterOf<P>().keyed == Keyed::kStable;

template <class P, WordSink Sink>
[[gnu::always_inline]] inline void EncodeParameter(Sink& sink, const std::remove_reference_t<Passed<P>>& argument) {
  sink.BeginParameter();
  if constexpr (!UnmarkedParam<P>) {
    Encoder<Sink, BuiltInParam<P>> encoder(sink);
    static_assert(
        requires { TraitsOf<P>::Encode(encoder, argument); },
        "hotforge: a ParamTraits specialization needs static void Encode(KeySink auto& sink, const T& argument)");
    TraitsOf<P>::Encode(encoder, argument);
    if constexpr (!BuiltInParam<P>) sink.Add(Header{NodeKind::kEnd}.Pack());
  }
}

}  // namespace detail
}  // namespace hotforge
