#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <hotforge/backend.hpp>
#include <hotforge/detail/base/serves_as.hpp>
#include <hotforge/detail/key/tuned_values.hpp>
#include <hotforge/detail/lookup/entry_base.hpp>
#include <hotforge/params.hpp>
#include <optional>
#include <type_traits>
#include <utility>

namespace hotforge {
namespace detail {

// nvcc gives a wrong answer if this expression stands in the function that uses it.
template <class Executable, class Prototype, class... Arguments>
concept HasCall = requires(const Executable& code) { code.template Call<Prototype>(std::declval<Arguments>()...); };

}  // namespace detail

/// Holds one signature's executable in a cache, and runs it. Its base has the key, the state, the cost and the size. It
/// has no member for users, who reach it through a Lease from any thread.
template <Backend B>
class Entry final : public detail::EntryBase {
 public:
  /// \cond
  using Executable = typename B::Executable;
  using EntryBase::EntryBase;

  /// Says that a call only jumps through a pointer, so no code of the user's can be inlined into the caller.
  static constexpr bool kRunsOutOfLine =
      std::is_pointer_v<Executable> || requires { Executable::kHotforgeCallsThroughPointer; };

  /// Takes the built code, and measures it. It is called once, before the entry is ready.
  void Install(Executable code) {
    const Executable& installed = executable_.emplace(std::move(code));
    if constexpr (detail::HasWarning<Executable>) warning = installed.Warning();
    if constexpr (requires { installed.HotforgeProvisional(); }) provisional = installed.HotforgeProvisional();
    if constexpr (requires { installed.SizeBytes(); }) {
      bytes = KeyBytes() + static_cast<std::size_t>(installed.SizeBytes());
    } else {
      bytes = KeyBytes() + sizeof(Executable);
    }
  }

  /// The entry must be ready.
  [[nodiscard]] const Executable& executable() const {
    return *executable_;  // NOLINT(bugprone-unchecked-optional-access)
  }

  /// Runs the code of a program that was declared as `R(Params...)`. Each Tuned parameter gets the value that the code
  /// was built for.
  template <class R, class... Params>
  [[gnu::always_inline]] R Run(detail::Passed<Params>&&... arguments) const {
    if constexpr ((detail::kIsTuned<Params> || ...)) {
      return [&]<std::size_t... I>(std::index_sequence<I...>) __attribute__((always_inline)) -> R {
        return Invoke<R, detail::Passed<Params>...>(
            Chosen<Params, I, Params...>(std::forward<detail::Passed<Params>>(arguments))...);
      }(std::index_sequence_for<Params...>{});
    } else {
      return Invoke<R, detail::Passed<Params>...>(std::forward<detail::Passed<Params>>(arguments)...);
    }
  }
  /// \endcond

 private:
  /// Returns the argument for the declared parameter `P`, which is at `kPosition` among `Params`.
  template <class P, std::size_t kPosition, class... Params>
  [[nodiscard, gnu::always_inline]] decltype(auto) Chosen([[maybe_unused]] detail::Passed<P>&& given) const {
    if constexpr (detail::kIsTuned<P>) {
      constexpr std::array kTuned{detail::kIsTuned<Params>...};
      constexpr auto kRank = static_cast<std::size_t>(std::count(kTuned.begin(), kTuned.begin() + kPosition, true));
      return detail::Passed<P>(detail::kTunedValues<std::remove_cvref_t<P>>[choice[kRank]]);
    } else {
      return std::forward<detail::Passed<P>>(given);
    }
  }

  /// Calls the executable in whichever of the two ways it offers.
  template <class R, class... Arguments>
  [[gnu::always_inline]] R Invoke(std::type_identity_t<Arguments>&&... arguments) const {
    const Executable& code = executable();
    if constexpr (detail::HasCall<Executable, R(Arguments...), Arguments...>) {
      return code.template Call<R(Arguments...)>(std::forward<Arguments>(arguments)...);
    } else {
      static_assert(
          requires {
            { code(std::forward<Arguments>(arguments)...) } -> detail::ServesAs<R>;
          },
          "hotforge: the backend's Executable needs a const operator() that takes all of the program's arguments and "
          "returns its result type");
      return code(std::forward<Arguments>(arguments)...);
    }
  }

  std::optional<Executable> executable_;
};

}  // namespace hotforge
