#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <hotforge/detail/dispatch/bound_parameters.hpp>
#include <hotforge/signature.hpp>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>

namespace hotforge {

template <class Code, FunctionType F, class Others, class... Held>
class Bound;

/// Calls a program, or a `Jit`, with the `Const` arguments that were given to its `Bind`. Hold one as `auto`, or in a
/// `std::function`. Copies share everything, and any number of threads may call one at once.
///
/// Once the policy has settled on code, a call runs that with no lookup, and counts no hit. The code then stays loaded
/// while any copy lives. Borrowed constants are compared again now and then. If one has changed, the cache warns, and
/// later calls follow the new contents.
template <class Code, class R, class... Params, class... Others, class... Held>
class Bound<Code, R(Params...), detail::TypeList<Others...>, Held...> {
 public:
  /// \cond
  template <class Target, class... Given>
  Bound(std::in_place_t /*unused*/, const Target& target, Given&&... constants)
      : shared_(std::make_shared<Shared>(kPositions, target, std::forward<Given>(constants)...)) {}
  /// \endcond

  // With no move, a Bound is never empty.
  Bound(const Bound&) = default;
  Bound& operator=(const Bound&) = default;
  ~Bound() = default;

  /// Takes the arguments that are not `Const`, in their order. It returns what the program or the `Jit` does.
  [[gnu::always_inline]] typename Code::Result operator()(detail::Passed<Others>... arguments) const {
    return Call(kPositions, std::forward_as_tuple(std::forward<detail::Passed<Others>>(arguments)...));
  }

 private:
  using Arguments = std::tuple<detail::Passed<Others>&&...>;

  static constexpr std::index_sequence_for<Params...> kPositions{};
  static constexpr bool kMayChange = !(detail::OwnsContents<Held> && ...);

  /// Counts the parameters before `position` that are `Const` if that one is, and otherwise those that are not.
  static constexpr std::size_t RankOf(std::size_t position) {
    constexpr std::array<bool, sizeof...(Params)> kConst{detail::kIsConst<Params>...};
    return static_cast<std::size_t>(std::count(kConst.begin(), kConst.begin() + position, kConst[position]));
  }

  /// What all copies have in common.
  struct Shared {
    template <std::size_t... I, class Target, class... Given>
    Shared(std::index_sequence<I...> /*positions*/, const Target& target, Given&&... constants)
        : held(std::forward<Given>(constants)...), code(target, Constant<Params, I>()...) {}

    template <class P, std::size_t kPosition>
    [[gnu::always_inline]] detail::Passed<detail::ConstOrNot<P>> Constant() {
      if constexpr (detail::kIsConst<P>) {
        return std::get<RankOf(kPosition)>(held);
      } else {
        return {};
      }
    }

    std::tuple<Held...> held;
    const Code code;
  };

  template <std::size_t... I>
  [[gnu::always_inline]] typename Code::Result Call(std::index_sequence<I...> /*positions*/,
                                                    [[maybe_unused]] Arguments&& others) const {
    Shared& shared = *shared_;
    return shared.code.template Call<kMayChange>(ArgumentAt<Params, I>(shared, others)...);
  }

  template <class P, std::size_t kPosition>
  [[gnu::always_inline]] static decltype(auto) ArgumentAt([[maybe_unused]] Shared& shared,
                                                          [[maybe_unused]] Arguments& others) {
    if constexpr (detail::kIsConst<P>) {
      return shared.template Constant<P, kPosition>();
    } else {
      return std::forward<detail::Passed<P>>(std::get<RankOf(kPosition)>(others));
    }
  }

  std::shared_ptr<Shared> shared_;
};

namespace detail {

/// Checks the arguments of a `Bind`, and makes its result. `Code` is made from `target`.
template <class Code, FunctionType F, class Target, class... Given>
auto MakeBound(const Target& target, Given&&... constants) {
  return [&]<class R, class... Params>(std::type_identity<R(Params...)> /*function*/) {
    return [&]<class... Constants>(TypeList<Constants...> /*parameters*/) {
      static_assert(sizeof...(Constants) == sizeof...(Given),
                    "hotforge: Bind takes one argument for each Const parameter, and no others");
      if constexpr (sizeof...(Constants) == sizeof...(Given)) {
        static_assert((std::convertible_to<Given, Passed<Constants>> && ...),
                      "hotforge: an argument of Bind does not fit its Const parameter");
        return Bound<Code, F, OtherParameters<Params...>, HeldAs<Constants, Given>...>(
            std::in_place, target, std::forward<Given>(constants)...);
      }
    }(ConstParameters<Params...>{});
  }(std::type_identity<F>{});
}

}  // namespace detail
}  // namespace hotforge
