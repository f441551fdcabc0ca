#pragma once

#include <absl/status/status.h>

#include <concepts>
#include <hotforge/policy.hpp>
#include <utility>

namespace hotforge {

/// What `TryGet` found: a Lease, an error, or the reason why there is no code yet. A plain value.
template <std::semiregular L>
class [[nodiscard]] Attempt {
 public:
  explicit Attempt(L lease) : lease_(std::move(lease)) {}
  explicit Attempt(Reason reason, absl::Status status = absl::OkStatus())
      : reason_(reason), status_(std::move(status)) {}

  /// Whether there is a Lease.
  explicit operator bool() const { return static_cast<bool>(lease_); }

  /// Empty if there is none.
  [[nodiscard]] const L& lease() const& { return lease_; }
  [[nodiscard]] L lease() && { return std::move(lease_); }

  /// Meaningful only when there is no Lease.
  [[nodiscard]] Reason reason() const { return reason_; }

  /// Not OK exactly when there is no Lease for `Reason::kError`.
  [[nodiscard]] const absl::Status& status() const { return status_; }

 private:
  L lease_;
  Reason reason_ = Reason::kCold;
  absl::Status status_;
};

}  // namespace hotforge
