#pragma once

#include <algorithm>
#include <boost/hana/unpack.hpp>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <hotforge/cpu/detail/facts_of_key.hpp>
#include <hotforge/cpu/source.hpp>
#include <hotforge/detail/key/value_kinds.hpp>
#include <hotforge/params.hpp>
#include <hotforge/specialization.hpp>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

// Rebuilds a kernel's constants from a Specialization, as the bytes that the kernel would read.
namespace hotforge::cpu::detail {

/// Stands for a type that is not made only of numbers. It is small enough that adding two counts cannot overflow.
inline constexpr std::size_t kNotFlat = SIZE_MAX / 4;

/// Counts the numbers that the key holds for a `T`, or returns `kNotFlat` if it holds anything else.
template <class T>
constexpr std::size_t KeyedNumbers() {
  if constexpr (hotforge::detail::Number<T>) {
    return 1;
  } else if constexpr (hotforge::detail::kIsArray<T>) {
    using Element = hotforge::detail::ElementOf<T>;
    return KeyedNumbers<Element>() == kNotFlat ? kNotFlat : sizeof(T) / sizeof(Element) * KeyedNumbers<Element>();
  } else if constexpr (hotforge::detail::HanaStruct<T> && std::is_aggregate_v<T>) {
    return boost::hana::unpack(boost::hana::accessors<T>(), []<class... Accessors>(const Accessors&...) {
      std::size_t sum = 0;
      ((sum = std::min(kNotFlat, sum + KeyedNumbers<std::remove_cvref_t<decltype(boost::hana::second(
                                           std::declval<Accessors>())(std::declval<T&>()))>>())),
       ...);
      return sum;
    });
  } else {
    return kNotFlat;
  }
}

/// Converts to any type except an aggregate. In a braced list, each one therefore initializes one innermost member,
/// which lets `HasExactly` count those members. It is used only at compile time.
struct AnyLeaf {
  template <class T>
    requires(!std::is_aggregate_v<T>)
  operator T() const;  // NOLINT(google-explicit-constructor)
};

/// Says whether a `T` has exactly that many innermost members. An empty member or base takes no AnyLeaf, so a list that
/// fails proves nothing by itself.
template <class T, std::size_t... I>
constexpr bool HasExactly(std::index_sequence<I...> /*count*/) {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-braces"
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
  return requires { T{(void(I), AnyLeaf{})...}; } && !requires { T{(void(I), AnyLeaf{})..., AnyLeaf{}}; } &&
         !requires { T{(void(I), AnyLeaf{})..., {}}; };
#pragma GCC diagnostic pop
}

/// Returns whether the key holds every member of a `T`. If a struct has a member that Hana was not told of, the kernel
/// must read the caller's object, since that member can differ between calls with the same key.
template <class T>
constexpr bool IsWhollyKeyed() {
  constexpr std::size_t kMostNumbersInStruct = 4096;
  if constexpr (hotforge::detail::Number<T>) {
    return true;
  } else if constexpr (hotforge::detail::kIsArray<T>) {
    return sizeof(T) > 1 && IsWhollyKeyed<hotforge::detail::ElementOf<T>>();
  } else if constexpr (KeyedNumbers<T>() <= kMostNumbersInStruct && std::is_trivially_copyable_v<T>) {
    return HasExactly<T>(std::make_index_sequence<KeyedNumbers<T>()>{});
  } else {
    return false;
  }
}

/// Copies each number in `value` into `image`, at its offset from `origin`. Padding is not copied, so it stays zero.
template <class T>
void CopyNumbers(const T& value, const char* origin, std::string& image) {
  if constexpr (hotforge::detail::Number<T>) {
    std::memcpy(image.data() + (reinterpret_cast<const char*>(&value) - origin), &value, sizeof value);
  } else if constexpr (hotforge::detail::kIsArray<T>) {
    for (const auto& element : value) CopyNumbers(element, origin, image);
  } else {
    hotforge::detail::ForEachMember(value, [&](const auto& member) { CopyNumbers(member, origin, image); });
  }
}

template <class T>
SlotValue SlotOf(std::span<const T> values) {
  if (values.empty()) return {.count = 0};  // The key does not say whether the caller's pointer is null.
  std::string image(values.size_bytes(), '\0');
  for (const T& value : values) CopyNumbers(value, reinterpret_cast<const char*>(values.data()), image);
  return {std::move(image), static_cast<std::int64_t>(values.size()), alignof(T)};
}

/// Returns what `spec` fixes about a constant that the caller passes as a `T`.
template <class T>
SlotValue SlotOfConstant(const Specialization& spec, std::size_t parameter) {
  using hotforge::detail::KeyAccess;
  const hotforge::detail::Node key(KeyAccess::Words(spec, parameter).data());
  if constexpr (hotforge::detail::GraphRoot<T>) {
    return {.facts = {key.body(), key.end()}, .notes = *KeyAccess::NotesOf(spec, parameter)};
  } else if constexpr (std::same_as<T, std::string_view>) {
    return SlotOf<char>(spec.Constant<T>(parameter));
  } else if constexpr (hotforge::detail::kIsSpan<T>) {
    using Element = typename T::element_type;
    if constexpr (std::is_const_v<Element> && Scalar<Element>) {
      return SlotOf(spec.Constant<std::span<Element>>(parameter));
    } else if constexpr (std::is_const_v<Element> && IsWhollyKeyed<typename T::value_type>()) {
      return SlotOf<typename T::value_type>(spec.Constant<std::vector<typename T::value_type>>(parameter));
    } else {
      SlotValue slot = std::is_const_v<Element> ? FactsOfKey::Of<T>(key) : SlotValue();
      slot.count = static_cast<std::int64_t>(key.count());
      return slot;
    }
  } else if constexpr (IsWhollyKeyed<T>()) {
    const T value = spec.Constant<T>(parameter);
    return SlotOf(std::span(&value, 1));
  } else {
    return FactsOfKey::Of<T>(key);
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
