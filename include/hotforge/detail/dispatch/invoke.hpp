#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <hotforge/detail/base/serves_as.hpp>
#include <hotforge/detail/key/value_kinds.hpp>
#include <hotforge/entry.hpp>
#include <hotforge/params.hpp>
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

/// Returns the argument for the declared parameter `P`, at `kPosition` among `Params`. For a Tuned one, that is the
/// value in `choice`.
template <class P, std::size_t kPosition, class... Params>
[[gnu::always_inline]] inline decltype(auto) Chosen([[maybe_unused]] const Choice& choice,
                                                    [[maybe_unused]] Passed<P>&& given) {
  if constexpr (kIsTuned<P>) {
    constexpr std::array kTuned{kIsTuned<Params>...};
    constexpr auto kRank = static_cast<std::size_t>(std::count(kTuned.begin(), kTuned.begin() + kPosition, true));
    return Passed<P>(kTunedValues<std::remove_cvref_t<P>>[choice[kRank]]);
  } else {
    return std::forward<Passed<P>>(given);
  }
}

/// Runs a ready entry's code. For each Tuned parameter, that gets the value that it was built for.
template <class R, class... Params, Backend B>
[[gnu::always_inline]] inline R RunEntry(const Entry<B>& entry, Passed<Params>&&... arguments) {
  if constexpr ((kIsTuned<Params> || ...)) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) __attribute__((always_inline)) -> R {
      return Invoke<R, Passed<Params>...>(
          entry.executable(), Chosen<Params, I, Params...>(entry.choice, std::forward<Passed<Params>>(arguments))...);
    }(std::index_sequence_for<Params...>{});
  } else {
    return Invoke<R, Passed<Params>...>(entry.executable(), std::forward<Passed<Params>>(arguments)...);
  }
}

}  // namespace hotforge::detail
