#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hotforge/cuda/detail/built_kernel.hpp>
#include <hotforge/cuda/detail/captures.hpp>
#include <hotforge/params.hpp>
#include <hotforge/signature.hpp>
#include <iterator>
#include <span>
#include <string>
#include <type_traits>

// These match a program's declared parameter `P` with the parameter `K` that its kernel takes.
namespace hotforge::cuda::detail {

namespace core = hotforge::detail;

template <class P>
using ValueOf = std::remove_cvref_t<core::Passed<P>>;

template <class P>
concept IsConst = core::ParameterOf<P>().keyed == Keyed::kValue;

/// A constant span, vector, array or string goes to a pointer to its elements.
template <class P, class K>
concept ByElements = IsConst<P> && (core::Sequence<ValueOf<P>> || core::Text<ValueOf<P>>) &&
                     std::same_as<decltype(std::data(std::declval<const ValueOf<P>&>())), K>;

template <class K>
concept WritesThrough = (std::is_pointer_v<K> && !std::is_const_v<std::remove_pointer_t<K>>) ||
                        (core::kIsSpan<K> && !std::is_const_v<typename K::element_type>);

/// A launch copies the bytes, as `<<<>>>` does. Types such as `__half2` have a copy constructor that does no more.
template <class P, class K, class T = ValueOf<P>>
concept ByValue = (std::same_as<T, K> || (std::is_pointer_v<T> && std::same_as<const std::remove_pointer_t<T>*, K>)) &&
                  std::is_trivially_destructible_v<T> && !core::Text<T>;

/// Says whether a constant of this type may lead to memory outside itself.
template <class T>
constexpr bool HoldsAddress() {
  if constexpr (core::GraphRoot<T> || core::kIsSpan<T> || core::Text<T>) {
    return !Closure<T>;
  } else {
    return []<class... Parts>(core::TypeList<Parts...>) {
      return (HoldsAddress<std::remove_cvref_t<Parts>>() || ...);
    }(core::PartsOf<T>());
  }
}

/// Returns the facts of the elements, given those of a range that points to them.
ConstantFacts WithoutRoot(ConstantFacts range);
/// Returns the facts of a view. `strides` is empty unless the view has them.
ConstantFacts FactsOfView(std::span<const std::int64_t> extents, std::span<const std::int64_t> strides);

template <class P, class K>
ConstantFacts FactsOfParameter(const Specialization& spec, std::size_t parameter) {
  using T = ValueOf<P>;
  if constexpr (IsConst<P>) {
    if (!spec.IsKnown(parameter)) return {};
    const core::Node key(core::KeyAccess::Words(spec, parameter).data());
    ConstantFacts facts = core::FactsOfConstant<T>(key, core::KeyAccess::NotesOf(spec, parameter));
    return ByElements<P, K> && !core::kIsArray<T> ? WithoutRoot(std::move(facts)) : facts;
  } else if constexpr (core::ParameterOf<P>().keyed == Keyed::kStrides) {
    return FactsOfView(spec.KnownExtents(parameter), spec.Strides(parameter));
  } else {
    return FactsOfView(spec.KnownExtents(parameter), {});
  }
}

template <class P, class K>
absl::StatusOr<HostImage> ImageOfArgument(const void* argument) {
  using T = ValueOf<P>;
  const T& value = *static_cast<const T*>(argument);
  const auto image_of = [](const auto& root) { return ImageOf(core::WalkedGraph(root, SIZE_MAX)); };
  if constexpr (std::is_pointer_v<T>) {
    return image_of(core::SpanRoot<std::remove_cv_t<std::remove_pointer_t<T>>>{value, 1});
  } else if constexpr (ByElements<P, K> || core::kIsSpan<T>) {
    const std::size_t count = std::size(value) + (core::RangeLayout<T>::kHasTerminator ? 1 : 0);
    return image_of(core::SpanRoot<typename T::value_type>{std::data(value), count});
  } else {
    return image_of(value);
  }
}

/// Stops the build with an error unless the two suit each other.
template <class P, class K>
constexpr BuiltParameter DescribeParameter() {
  constexpr Keyed kKeyed = core::ParameterOf<P>().keyed;
  static_assert(kKeyed != Keyed::kStable, "hotforge: code on a GPU cannot check a Stable object; mark it Const");
  static_assert(ByValue<P, K> || ByElements<P, K>,
                "hotforge: the kernel takes another type than the program declares; only a Const span, vector, array "
                "or string may go to a pointer to its elements");
  static_assert(!IsConst<P> || !WritesThrough<K>,
                "hotforge: the kernel gets a copy of what is Const, so it must take that as const");
  BuiltParameter parameter{sizeof(K), nullptr, nullptr};  // NOLINT(bugprone-sizeof-expression): it may be a pointer.
  if constexpr (IsConst<P> || kKeyed == Keyed::kExtents || kKeyed == Keyed::kStrides)
    parameter.facts = &FactsOfParameter<P, K>;
  if constexpr (IsConst<P>) {
    if constexpr (ByElements<P, K> || HoldsAddress<ValueOf<P>>()) parameter.image = &ImageOfArgument<P, K>;
  }
  return parameter;
}

}  // namespace hotforge::cuda::detail
