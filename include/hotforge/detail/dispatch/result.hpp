#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include <concepts>
#include <hotforge/detail/base/standard_types.hpp>
#include <type_traits>
#include <utility>

namespace hotforge::detail {

// Abseil once had a type of its own for this, and now deprecates the name.
#if defined(ABSL_LTS_RELEASE_VERSION) && ABSL_LTS_RELEASE_VERSION < 20250512
inline constexpr absl::in_place_t kInPlace{};
#else
inline constexpr std::in_place_t kInPlace{};
#endif

/// A call of a program returns this type, which is `R` with room for the cache's own error.
template <class R>
using ResultFor = std::conditional_t<std::is_void_v<R> || std::same_as<R, absl::Status>, absl::Status,
                                     std::conditional_t<kIsInstanceOf<R, absl::StatusOr>, R, absl::StatusOr<R>>>;

template <class R, std::invocable Call>
[[gnu::always_inline]] inline ResultFor<R> AsResult(const Call& call) {
  if constexpr (std::is_void_v<R>) {
    call();
    return absl::OkStatus();
  } else if constexpr (std::same_as<ResultFor<R>, R>) {
    return call();
  } else {
    return ResultFor<R>(kInPlace, call());
  }
}

}  // namespace hotforge::detail
