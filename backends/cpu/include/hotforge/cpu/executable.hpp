#pragma once

#include <atomic>
#include <cstddef>
#include <hotforge/backend.hpp>
#include <hotforge/cpu/detail/convention.hpp>
#include <memory>
#include <new>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

// Turns off Clang's checks of indirect calls, since generated code lacks the marks that they look for.
#ifdef __clang__
#define HOTFORGE_CALLS_GENERATED_CODE __attribute__((no_sanitize("function", "cfi-icall")))
#else
#define HOTFORGE_CALLS_GENERATED_CODE
#endif

namespace hotforge::cpu {
namespace detail {

/// Owns one specialization's machine code. The backend's subclass unmaps the code when it is destroyed. It never
/// changes once loaded, so any thread may read it.
struct LoadedCode {
  virtual ~LoadedCode() = default;

  void (*adapter)() = nullptr;
  std::size_t mapped_bytes = 0;
  std::string ir;
  std::string assembly;
  std::string not_folded;
  std::string warning;
  std::vector<const void*> addresses;    // The code reads this table.
  std::shared_ptr<const void> imported;  // It keeps alive what else the code has the address of.
  const std::atomic<bool>* is_sampling = nullptr;
};

/// Calls compiled code that has the C++ type `Prototype`, by the convention in detail/convention.hpp. It keeps no
/// state, so any thread may use it.
template <class Prototype>
struct Caller;

template <class R, class... Arguments>
struct Caller<R(Arguments...)> {
  HOTFORGE_CALLS_GENERATED_CODE static R Call(void (*adapter)(), std::remove_reference_t<Arguments>&... arguments) {
    if constexpr (ByValue<R>) {
      return reinterpret_cast<R (*)(Wire<Arguments>...)>(adapter)(Send(Stage<Arguments>(arguments))...);
    } else {
      Unbuilt<std::conditional_t<BySequence<R>, Sequence, R>> result;
      reinterpret_cast<void (*)(void*, Wire<Arguments>...)>(adapter)(&result, Send(Stage<Arguments>(arguments))...);
      if constexpr (BySequence<R>) {
        return result.value.template As<R>();
      } else {
        const auto destroy = [](R* built) { std::destroy_at(built); };
        const std::unique_ptr<R, decltype(destroy)> built(std::addressof(result.value), destroy);
        return std::move(*built);
      }
    }
  }

 private:
  /// Provides uninitialized storage in which compiled code constructs its result.
  template <class T>
  union Unbuilt {
    Unbuilt() {}   // NOLINT(modernize-use-equals-default): must not construct the member.
    ~Unbuilt() {}  // NOLINT(modernize-use-equals-default)
    T value;
  };

  // Stage and Send convert an argument in two steps, so that a Sequence is a temporary of the calling expression and
  // lives until the call returns.
  template <class T>
  static auto Stage(std::remove_reference_t<T>& argument) {
    if constexpr (ByValue<T>) {
      return argument;
    } else if constexpr (BySequence<T>) {
      return Sequence::Of<std::remove_cvref_t<T>>(argument);
    } else {
      return static_cast<const void*>(std::addressof(argument));
    }
  }
  static const void* Send(const Sequence& sequence) { return &sequence; }
  static auto Send(ByValue auto value) { return value; }
};

}  // namespace detail

/// Holds the machine code for one specialization. It never changes, so any thread may use it.
class Executable {
 public:
  /// \cond
  static constexpr bool kHotforgeCallsThroughPointer = true;
  [[nodiscard]] const std::atomic<bool>* HotforgeProvisional() const { return code_->is_sampling; }
  /// \endcond

  /// Runs the code. `Prototype` must be that of the program that it was compiled for.
  template <class Prototype, class... Arguments>
    requires std::is_function_v<Prototype>
  decltype(auto) Call(Arguments&&... arguments) const {
    return detail::Caller<Prototype>::Call(adapter_, arguments...);
  }

  /// Returns what the cache counts against `max_bytes`: the mapped pages, and the three texts below.
  [[nodiscard]] std::size_t SizeBytes() const {
    return code_->mapped_bytes + ir().size() + assembly().size() + not_folded().size();
  }

  /// Returns the IR after optimization, or an empty string without `Options::keep_ir`.
  [[nodiscard]] const std::string& ir() const { return code_->ir; }
  /// Returns the assembly, or an empty string without `Options::keep_assembly`.
  [[nodiscard]] const std::string& assembly() const { return code_->assembly; }
  /// Says what the code still reads or calls at run time though it comes from a constant argument, and why, one to a
  /// line. Each starts with its source line if the drivers built that file with `-g`. The wording may change.
  [[nodiscard]] const std::string& not_folded() const { return code_->not_folded; }

  /// Says that a constant argument gained nothing, if that is so. The cache warns with this text.
  [[nodiscard]] const std::string& Warning() const { return code_->warning; }

 private:
  friend class Backend;
  explicit Executable(std::unique_ptr<const detail::LoadedCode> code)
      : adapter_(code->adapter), code_(std::move(code)) {}

  void (*adapter_)();  // A copy of `code_->adapter`, so that a hit need not read `*code_`.
  std::unique_ptr<const detail::LoadedCode> code_;
};

}  // namespace hotforge::cpu
