#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <hotforge/detail/key/key_format.hpp>
#include <type_traits>
#include <vector>

namespace hotforge::detail {

/// At most this many candidates are built for one signature.
inline constexpr std::size_t kMostCandidates = 64;

/// Names one candidate. For each Tuned parameter in turn, it has the position of a value in that parameter's list.
using Choice = std::array<std::uint8_t, 6>;

/// Lists the values of the declared parameter `P`. It is empty unless that is Tuned.
template <class P>
inline constexpr std::array<int, 0> kTunedValues{};

template <class P>
inline constexpr bool kIsTuned = !kTunedValues<std::remove_cvref_t<P>>.empty();

/// One Tuned parameter, with its type hidden.
struct TunedParameter {
  std::size_t position;
  std::vector<Word> values;  // Each is as a key has it.
};

template <class... Params>
std::vector<TunedParameter> ListTunedParameters() {
  static_assert((std::size_t{0} + ... + kIsTuned<Params>) <= Choice().size(),
                "hotforge: a program can have at most 6 Tuned parameters");
  std::vector<TunedParameter> tuned;
  std::size_t position = 0;
  [[maybe_unused]] const auto add = [&](const auto& values) {
    if (!values.empty()) tuned.push_back({position, {}});
    for (const auto value : values) tuned.back().values.push_back(BitsOf(value));
    ++position;
  };
  (add(kTunedValues<std::remove_cvref_t<Params>>), ...);
  return tuned;
}

}  // namespace hotforge::detail
