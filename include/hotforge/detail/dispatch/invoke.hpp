#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include <concepts>
#include <hotforge/detail/base/serves_as.hpp>
#include <hotforge/detail/key/value_kinds.hpp>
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

/// Calls a backend's Executable in whichever of the two ways it offers.
template <class R, class... Arguments, class Executable>
[[gnu::always_inline]] inline R Invoke(const Executable& code, std::type_identity_t<Arguments>&&... arguments) {
  if constexpr (requires { code.template Call<R(Arguments...)>(std::forward<Arguments>(arguments)...); }) {
    return code.template Call<R(Arguments...)>(std::forward<Arguments>(arguments)...);
  } else {
    static_assert(
        requires {
          { code(std::forward<Arguments>(arguments)...) } -> ServesAs<R>;
        },
        "hotforge: the backend's Executable needs a const operator() that takes all of the program's arguments and "
        "returns its result type");
    return code(std::forward<Arguments>(arguments)...);
  }
}

}  // namespace hotforge::detail
