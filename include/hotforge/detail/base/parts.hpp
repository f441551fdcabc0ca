#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

// These functions join byte strings, called parts, and split them again. Each part follows its length, which takes
// 8 bytes, little-endian.
namespace hotforge::detail {

inline void AppendPart(std::string& out, std::string_view part) {
  const std::uint64_t size = part.size();
  out.append(reinterpret_cast<const char*>(&size), sizeof size).append(part);
}

inline std::string JoinParts(std::initializer_list<std::string_view> parts) {
  std::string out;
  for (const std::string_view part : parts) AppendPart(out, part);
  return out;
}

/// Removes the first part from `bytes` and returns it. It returns nothing if that part is cut off.
inline std::optional<std::string_view> TakePart(std::string_view& bytes) {
  std::uint64_t size = 0;
  if (bytes.size() < sizeof size) return std::nullopt;
  std::memcpy(&size, bytes.data(), sizeof size);
  if (size > bytes.size() - sizeof size) return std::nullopt;
  const std::string_view part = bytes.substr(sizeof size, size);
  bytes.remove_prefix(sizeof size + size);
  return part;
}

/// Returns nothing unless `bytes` is exactly `N` parts.
template <std::size_t N>
std::optional<std::array<std::string_view, N>> SplitParts(std::string_view bytes) {
  std::array<std::string_view, N> parts;
  for (std::string_view& part : parts) {
    const auto taken = TakePart(bytes);
    if (!taken) return std::nullopt;
    part = *taken;
  }
  return bytes.empty() ? std::optional(parts) : std::nullopt;
}

}  // namespace hotforge::detail
