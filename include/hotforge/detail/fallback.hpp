#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <hotforge/detail/invoke.hpp>
#include <hotforge/signature.hpp>
#include <memory>
#include <type_traits>
#include <utility>

namespace hotforge::detail {

template <FunctionType Prototype>
class Fallback;

/// Like `std::function`, but it also holds what cannot be copied.
template <class R, class... Arguments>
class Fallback<R(Arguments...)> {
 public:
  Fallback() = default;

  /// Always true, or a compile error that says why `F` will not do.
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
  explicit Fallback(F callable) {
    if constexpr (std::is_pointer_v<F> || kIsInstanceOf<F, std::function>) {
      if (callable == nullptr) return;
    }
    callable_ = std::make_shared<const F>(std::move(callable));
    call_ = [](const void* held, Arguments&&... arguments) -> R {
      return std::invoke(*static_cast<const F*>(held), std::forward<Arguments>(arguments)...);
    };
  }

  explicit operator bool() const { return call_ != nullptr; }

  R operator()(Arguments&&... arguments) const { return call_(callable_.get(), std::forward<Arguments>(arguments)...); }

 private:
  template <class Result, class... Taken>
  static constexpr bool KeepsNumbers(std::function<Result(Taken...)>* /*deduced*/) {
    if constexpr (sizeof...(Taken) == sizeof...(Arguments)) {
      return (ServesAs<Arguments, Taken> && ...);
    } else {
      return true;  // Default arguments.
    }
  }

  std::shared_ptr<const void> callable_;
  R (*call_)(const void*, Arguments&&...) = nullptr;
};

}  // namespace hotforge::detail
