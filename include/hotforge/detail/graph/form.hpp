#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <hotforge/detail/graph/outline.hpp>
#include <memory>
#include <set>
#include <span>
#include <utility>
#include <vector>

namespace hotforge::detail {

/// Mixes the addresses of a call's `Stable` arguments with the hash of its other keyed ones.
[[gnu::always_inline]] inline std::uint64_t PlaceOf(std::uint64_t base, std::span<const StableArgument> arguments) {
  for (const StableArgument& argument : arguments)
    base = (base + argument.address + (argument.size << 40)) * 0x9E3779B97F4A7C15;
  return base;
}

/// Names what has been found to be data: sites of loads, and cells, each mixed with the place of its object.
struct Varying {
  [[nodiscard]] bool Has(const Cause& cause, std::uint64_t place) const {
    return names.contains(cause.site) || names.contains(cause.cell ^ place);
  }

  [[nodiscard]] bool HasAnyOf(const Outline& outline, std::uint64_t place) const {
    return !names.empty() && std::ranges::any_of(outline.objects, [&](const ObjectOutline& object) {
      return std::ranges::any_of(object.causes, [&](const Cause& cause) { return Has(cause, place); });
    });
  }

  std::set<std::uint64_t> names;
};

/// A *form* is what several `Stable` objects have in common if one piece of code suits them all. It has a number, which
/// is in the key. Its Outline is found by the first build, from the arguments of the call that asked for that build.
///
/// The code guards all that it takes from the outline, so a wrong form only costs time. It is thread-safe.
class Form {
 public:
  Form(std::uint64_t hash_of_rest, std::uint32_t own_number, std::vector<StableArgument> first, Varying known)
      : base(hash_of_rest), number(own_number), arguments(std::move(first)), varying(std::move(known)) {}
  Form(const Form&) = delete;
  Form& operator=(const Form&) = delete;
  ~Form() {
    delete outline_.load();
    delete memory_.load();
  }

  /// Returns the hash of a key with that form.
  static constexpr std::uint64_t HashOf(std::uint64_t base, std::uint32_t number) {
    return base + number * 0x1'0000'0001U;
  }

  [[nodiscard]] std::uint64_t place() const { return PlaceOf(base, arguments); }

  /// Reads the arguments during their call, since they may be temporaries, or change, before a background build runs.
  void ReadAhead() {
    auto memory = std::make_unique<LiveMemory>();
    for (const StableArgument& argument : arguments) memory->ReadAhead(argument.root());
    delete memory_.exchange(memory.release());
  }
  /// Gives the first caller what has been read ahead, and any other the memory as it is.
  std::unique_ptr<LiveMemory> TakeMemory() {
    LiveMemory* const read = memory_.exchange(nullptr);
    return read != nullptr ? std::unique_ptr<LiveMemory>(read) : std::make_unique<LiveMemory>();
  }

  /// Returns null until it has been found.
  [[nodiscard]] const Outline* outline() const { return outline_.load(); }
  /// Only the first outline counts.
  void SetOutline(Outline found) {
    const Outline* const made = new Outline(std::move(found));
    const Outline* none = nullptr;
    if (!outline_.compare_exchange_strong(none, made)) delete made;
  }

  const std::uint64_t base;  // This is the hash of the other keyed arguments.
  const std::uint32_t number;
  const std::vector<StableArgument> arguments;
  const Varying varying;
  // The code has not paid for its build if its object changes before this time on the cache's clock.
  std::atomic<std::chrono::nanoseconds> paid_at{std::chrono::nanoseconds::min()};

 private:
  std::atomic<const Outline*> outline_{nullptr};
  std::atomic<LiveMemory*> memory_{nullptr};
};

}  // namespace hotforge::detail
