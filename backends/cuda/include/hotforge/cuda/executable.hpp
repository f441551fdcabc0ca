#pragma once

#include <absl/status/status.h>

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hotforge/backend.hpp>
#include <hotforge/cuda/launch.hpp>
#include <hotforge/cuda/stream.hpp>
#include <hotforge/declaration.hpp>
#include <memory>
#include <span>
#include <string>
#include <type_traits>

namespace hotforge::cuda {

namespace detail {

struct Module;

/// Matches the arguments that are passed to a kernel from `FromCuda`. Spans, strings and containers refer to host
/// memory, so they reach a kernel only as constants in its source.
template <class T>
concept KernelParameter =
    std::is_trivially_copyable_v<T> && hotforge::detail::ValueTypeOf<T>().form != ValueType::Form::kSequence;

}  // namespace detail

/// Holds one kernel that is loaded in one context. Many threads may call it at once, each with its own stream.
class Executable {
 public:
  Executable(Executable&&) noexcept = default;
  Executable& operator=(Executable&&) = delete;
  /// Lets go of the kernel's module. That is unloaded later, once no queued launch or graph needs it.
  ~Executable();

  /// Queues the kernel. A launch that is refused leaves the stream usable.
  template <class Prototype, class... Arguments>
  absl::Status Call(const Launch& launch, const Arguments&... arguments) const {
    static_assert(std::same_as<std::invoke_result_t<Prototype*, const Launch&, const Arguments&...>, absl::Status>,
                  "hotforge: a CUDA program must be declared to return absl::Status");
    if (is_built_) {
      return EnqueueBuilt(launch, std::array<const void*, sizeof...(Arguments)>{
                                      static_cast<const void*>(std::addressof(arguments))...});
    }
    constexpr std::size_t kCount = (std::size_t{0} + ... + (detail::KernelParameter<Arguments> ? 1 : 0));
    std::array<void*, kCount> addresses{};
    std::array<std::size_t, kCount> sizes{};
    std::size_t next = 0;
    [[maybe_unused]] const auto add = [&]<class T>(const T& argument) {
      if constexpr (detail::KernelParameter<T>) {
        addresses[next] = static_cast<void*>(const_cast<T*>(std::addressof(argument)));
        sizes[next++] = sizeof(T);  // NOLINT(bugprone-sizeof-expression): pointers are passed as they are.
      }
    };
    (add(arguments), ...);
    return Enqueue(launch, addresses.data(), sizes);
  }

  /// Returns twice the size of the compiled image, since the host and the device each hold a copy.
  [[nodiscard]] std::size_t SizeBytes() const;

  /// Says why the kernel's parameters are not constants, if they are not. The cache warns with this text.
  [[nodiscard]] std::string Warning() const;

  /// Has a line for each thing that the specializer left to run time in a kernel from `FromKernel`.
  [[nodiscard]] const std::string& not_folded() const;

  /// Lets the cache time a launch, or a fallback's work, on the device. It returns null while the stream is being
  /// captured.
  [[nodiscard]] static std::unique_ptr<QueuedTimer> StartTimer(const Launch& launch, const auto&... /*arguments*/) {
    return TimerFor(launch);
  }

 private:
  friend class Backend;
  Executable(std::shared_ptr<detail::Context> context, std::shared_ptr<const detail::Module> module);

  static std::unique_ptr<QueuedTimer> TimerFor(const Launch& launch);
  absl::Status Enqueue(const Launch& launch, void** addresses, std::span<const std::size_t> sizes) const;
  absl::Status EnqueueBuilt(const Launch& launch, std::span<const void* const> arguments) const;

  std::shared_ptr<detail::Context> context_;
  std::shared_ptr<const detail::Module> module_;
  bool is_built_;  // The kernel is from `FromKernel`.
};

}  // namespace hotforge::cuda
