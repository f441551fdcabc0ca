#pragma once

#include <absl/functional/any_invocable.h>

#include <concepts>
#include <cstddef>
#include <functional>
#include <hotforge/detail/base/serves_as.hpp>
#include <hotforge/signature.hpp>
#include <type_traits>
#include <utility>

namespace hotforge::detail {

template <FunctionType Prototype>
struct FallbackTraits;

/// Checks and holds the callable that a user gives as a program's fallback. It has no state.
template <class R, class... Arguments>
struct FallbackTraits<R(Arguments...)> {
  /// Unlike `std::function`, this can hold what cannot be copied.
  using Holder = absl::AnyInvocable<R(Arguments&&...) const>;

  /// Returns true, or stops the build with an error that says why `F` will not do.
  template <class F>
  static constexpr bool Explain() {
    constexpr bool kCallable = std::invocable<const F&, Arguments...>;
    static_assert(kCallable,
                  "hotforge: the fallback must be callable, as a const object, with all of the program's arguments, "
                  "keyed ones too");
    if constexpr (kCallable) {
      static_assert(ServesAs<std::invoke_result_t<const F&, Arguments...>, R>,
                    "hotforge: the fallback must return the program's result type");
      if constexpr (requires(F&& callable) { std::function(std::move(callable)); }) {
        static_assert(KeepsNumbers(static_cast<decltype(std::function(std::declval<F>()))*>(nullptr)),
                      "hotforge: the fallback takes a number as another type than the program declares, so it could "
                      "answer differently from compiled code");
      }
    }
    return true;
  }

  /// A null pointer or an empty `std::function` is no fallback.
  template <std::invocable<Arguments...> F>
  static Holder Hold(F callable) {
    if constexpr (kIsInstanceOf<F, std::function>) {
      if (callable == nullptr) return nullptr;
    }
    return Holder(std::move(callable));
  }

 private:
  template <class Result, class... Taken>
  static constexpr bool KeepsNumbers(std::function<Result(Taken...)>* /*deduced*/) {
    if constexpr (sizeof...(Taken) == sizeof...(Arguments)) {
      return (ServesAs<Arguments, Taken> && ...);
    } else {
      return true;  // The callable has default arguments.
    }
  }
};

}  // namespace hotforge::detail
