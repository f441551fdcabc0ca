#pragma once

#include <absl/status/status.h>

#include <concepts>
#include <hotforge/policy.hpp>
#include <utility>

namespace hotforge {

/// Holds what `Program::TryGet` found: a Lease, an error, or the reason why there is no code yet. It is a plain value.
template <std::semiregular L>
class [[nodiscard]] Attempt {
 public:
  /// Makes an Attempt that found code.
  explicit Attempt(L lease) : lease_(std::move(lease)) {}
  /// Makes an Attempt that found none.
  explicit Attempt(Reason reason, absl::Status status = absl::OkStatus())
      : reason_(reason), status_(std::move(status)) {}

  /// Says whether there is a Lease.
  explicit operator bool() const { return static_cast<bool>(lease_); }

  /// Returns the Lease, which is empty if there is no code.
  [[nodiscard]] const L& lease() const& { return lease_; }
  /// Moves the Lease out of a temporary Attempt.
  [[nodiscard]] L lease() && { return std::move(lease_); }

  /// Returns the Lease, so that `(*attempt)(arguments...)` runs its code.
  [[nodiscard]] const L& operator*() const& { return lease_; }
  /// Moves the Lease out of a temporary Attempt.
  [[nodiscard]] L operator*() && { return std::move(lease_); }
  /// Reaches the Lease's members.
  const L* operator->() const { return &lease_; }

  /// Says why there is no Lease. It means nothing if there is one.
  [[nodiscard]] Reason reason() const { return reason_; }

  /// Returns the error that goes with `Reason::kError`. In every other case it is OK.
  [[nodiscard]] const absl::Status& status() const { return status_; }

 private:
  L lease_;
  Reason reason_ = Reason::kCold;
  absl::Status status_;
};

}  // namespace hotforge
