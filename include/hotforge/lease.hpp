#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <hotforge/backend.hpp>
#include <hotforge/detail/base/fail.hpp>
#include <hotforge/detail/dispatch/widened_key.hpp>
#include <hotforge/entry.hpp>
#include <hotforge/signature.hpp>
#include <hotforge/specialization.hpp>
#include <memory>
#include <string>
#include <utility>

namespace hotforge {
namespace detail {
struct ProgramAccess;
}  // namespace detail

template <Backend B, FunctionType F>
class Program;

template <Backend B, FunctionType F>
class Lease;

/// Keeps one specialization's code loaded, and calls it without a lookup. `Program::Get` and `Program::TryGet` make
/// one. The code stays loaded while any copy lives, even if it is evicted or the cache is destroyed. Any number of
/// threads may call or copy one Lease at once.
template <Backend B, class R, class... Params>
class Lease<B, R(Params...)> {
 public:
  /// Makes an empty Lease, which must not be called.
  Lease() = default;

  /// Says whether the Lease holds code. If it does not, the other members must not be called.
  explicit operator bool() const { return entry_ != nullptr; }

  /// Runs the code, and counts no hit. It compares the keyed arguments with those that the Lease was made for, and
  /// others end the process with a message. The value of a `Tuned` argument is ignored. `Program::Bind` needs no
  /// comparison.
  R operator()(detail::Passed<Params>... arguments) const {
    if (entry_ == nullptr || !Matches(arguments...)) [[unlikely]] {
      Refuse(arguments...);
    }
    return entry_->template Run<R, Params...>(std::forward<detail::Passed<Params>>(arguments)...);
  }

  /// Returns the key that the code was built for. The result lasts only as long as the Lease, so a temporary Lease does
  /// not give it out.
  [[nodiscard]] const Specialization& spec() const& { return entry_->spec; }
  /// Returns the backend's executable, for its IR or its size, say. It too lasts only as long as the Lease.
  [[nodiscard]] const typename B::Executable& executable() const& { return entry_->executable(); }
  void spec() const&& = delete;
  void executable() const&& = delete;

 private:
  friend class Program<B, R(Params...)>;
  friend struct detail::ProgramAccess;
  using Signature = hotforge::Signature<R(Params...)>;

  explicit Lease(std::shared_ptr<detail::EntryBase> entry)
      : entry_(std::static_pointer_cast<const Entry<B>>(std::move(entry))) {}

  [[nodiscard]] bool Matches(detail::Borrowed<Params>... arguments) const {
    if constexpr (Signature::kWidenable) {
      if (spec().is_widened()) {
        return Signature::Hash(SIZE_MAX, arguments...).valid &&
               detail::WidenedKey<Params...>::Matches(entry_->key, detail::KeyAccess::Pattern(spec()), arguments...);
      }
    }
    return Signature::Matches(entry_->key, arguments...);
  }

  [[noreturn, gnu::noinline, gnu::cold]] void Refuse(detail::Borrowed<Params>... arguments) const {
    if (entry_ == nullptr) detail::Abort("an empty Lease was called");
    const auto given = Signature::Record(detail::KeyAccess::SharedDeclaration(spec()), SIZE_MAX, arguments...);
    detail::Abort("a Lease for " + spec().ToString() + " was called as " +
                  (given.ok() ? given->ToString() : std::string(given.status().message())) +
                  "; get another Lease for those arguments");
  }

  std::shared_ptr<const Entry<B>> entry_;
};

}  // namespace hotforge
