#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <hotforge/detail/dispatch/program_state.hpp>
#include <hotforge/signature.hpp>
#include <hotforge/stable.hpp>
#include <memory>
#include <type_traits>

namespace hotforge::detail {

/// Finds the `Stable` arguments of a call. It has no state, so any thread may use it.
template <class... Params>
struct StableArguments {
  static constexpr std::size_t kCount = (std::size_t{0} + ... + (kIsStable<Params> ? 1U : 0U));

  [[gnu::always_inline]] static std::array<StableArgument, kCount> Of(Borrowed<Params>... arguments) {
    std::array<StableArgument, kCount> found;
    [[maybe_unused]] StableArgument* next = found.data();
    (Add<Params>(next, arguments), ...);
    return found;
  }

  /// Adds the hinted form, if there are such arguments, to the hash of the others.
  [[gnu::always_inline]] static std::uint64_t Hash([[maybe_unused]] const ProgramState& program, std::uint64_t base,
                                                   [[maybe_unused]] Borrowed<Params>... arguments) {
    if constexpr (kCount != 0) return program.profile.hints.HashOf(base, Of(arguments...));
    return base;
  }

  /// Keys that differ only in their forms compare equal to the same arguments, so their hashes must tell them apart.
  [[gnu::always_inline]] static bool HasForm(const EntryBase& entry, std::uint64_t hash) {
    return kCount == 0 || entry.hash == hash;
  }

 private:
  template <class P>
  [[gnu::always_inline]] static void Add([[maybe_unused]] StableArgument*& next,
                                         [[maybe_unused]] Borrowed<P> argument) {
    if constexpr (kIsStable<P>) {
      constexpr ValueType::Form kForm = ParameterOf<P>().type.form;
      if constexpr (kForm == ValueType::Form::kPointer) {
        *next++ = {reinterpret_cast<std::uintptr_t>(argument)};
      } else if constexpr (kForm == ValueType::Form::kSequence) {
        *next++ = {reinterpret_cast<std::uintptr_t>(argument.data()), argument.size(), true};
      } else {
        *next++ = {reinterpret_cast<std::uintptr_t>(std::addressof(argument))};
      }
    }
  }
};

}  // namespace hotforge::detail
