#pragma once

#include <cstdint>
#include <cstring>
#include <hotforge/detail/base/parts.hpp>
#include <hotforge/detail/base/standard_types.hpp>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

// These functions turn plain values into bytes and back, for artifacts and for the compiler's process. The bytes do not
// describe themselves, so both sides must be of one release. A number is its bytes, and a string or a list follows its
// length. Reading is safe with any input.
namespace hotforge::wire {

/// A struct can be written once this is specialized as a tuple of pointers to its members.
template <class T>
inline constexpr std::nullptr_t kMembers = nullptr;

template <class T>
concept Struct = !std::is_null_pointer_v<decltype(kMembers<T>)>;
template <class T>
concept Text = std::same_as<T, std::string> || std::same_as<T, std::string_view>;
template <class T>
concept List = detail::kIsInstanceOf<T, std::vector> || detail::kIsInstanceOf<T, std::map>;
template <class T>
concept Value = std::is_scalar_v<T> || Struct<T> || Text<T> || List<T> || detail::Optional<T> ||
                detail::kIsInstanceOf<T, std::pair>;

template <Value T>
void Write(std::string& out, const T& value) {
  if constexpr (std::is_scalar_v<T>) {
    out.append(reinterpret_cast<const char*>(&value), sizeof(T));
  } else if constexpr (Struct<T>) {
    std::apply([&](auto... members) { (Write(out, value.*members), ...); }, kMembers<T>);
  } else if constexpr (Text<T>) {
    detail::AppendPart(out, value);
  } else if constexpr (List<T>) {
    Write(out, std::uint64_t{value.size()});
    for (const auto& item : value) Write(out, item);
  } else if constexpr (detail::Optional<T>) {
    Write(out, value.has_value());
    if (value) Write(out, *value);
  } else {
    Write(out, value.first);
    Write(out, value.second);
  }
}

/// Takes one value from the front of `in`, and returns false if it is cut off. A `string_view` points into `in`.
template <Value T>
bool Read(std::string_view& in, T& value) {
  if constexpr (std::same_as<T, bool>) {
    std::uint8_t byte = 0;
    return Read(in, byte) && (value = byte != 0, true);
  } else if constexpr (std::is_scalar_v<T>) {
    if (in.size() < sizeof(T)) return false;
    in.remove_prefix(in.copy(reinterpret_cast<char*>(&value), sizeof(T)));
    return true;
  } else if constexpr (Struct<T>) {
    return std::apply([&](auto... members) { return (Read(in, value.*members) && ...); }, kMembers<T>);
  } else if constexpr (Text<T>) {
    const std::optional<std::string_view> part = detail::TakePart(in);
    if (part) value = *part;
    return part.has_value();
  } else if constexpr (List<T>) {
    std::uint64_t count = 0;
    bool whole = Read(in, count);
    for (; whole && count > 0; --count) {
      if constexpr (detail::kIsInstanceOf<T, std::map>) {
        typename T::key_type key{};
        whole = Read(in, key) && Read(in, value[key]);
      } else {
        whole = Read(in, value.emplace_back());
      }
    }
    return whole;
  } else if constexpr (detail::Optional<T>) {
    bool is_set = false;
    return Read(in, is_set) && (!is_set || Read(in, value.emplace()));
  } else {
    return Read(in, value.first) && Read(in, value.second);
  }
}

template <Value... Values>
std::string Encode(const Values&... values) {
  std::string out;
  (Write(out, values), ...);
  return out;
}

/// Returns false unless `bytes` is exactly those values.
template <Value... Values>
bool Decode(std::string_view bytes, Values&... values) {
  return (Read(bytes, values) && ...) && bytes.empty();
}

}  // namespace hotforge::wire
