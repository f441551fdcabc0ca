#pragma once

#include <absl/status/status.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <hotforge/plan/addresses.hpp>
#include <hotforge/stream/stream.hpp>
#include <memory>
#include <utility>
#include <vector>

namespace hotforge::plan::detail {

/// Carries out one step of a plan. On a device it queues work on the stream. On the host the whole run is already one
/// piece of the stream's work, so a thunk does its work at once and does not use the stream. A thunk never changes
/// after `Prepare`, so many threads may run it at once.
template <Stream S>
class Thunk {
 public:
  virtual ~Thunk() = default;

  /// Does any setup that can fail or is slow, such as compiling. It is called once, when the plan is known to be valid.
  /// The addresses are all null.
  virtual absl::Status Prepare(const Addresses& /*null_addresses*/) { return absl::OkStatus(); }
  /// Runs or queues the step, whose operands are at the addresses in `at`. `stream` is null on the host.
  virtual absl::Status Run(S* stream, const Addresses& at) const = 0;
};

/// Marks the start of a sequence, and does nothing. The sequence's steps follow it in the plan's flat list, so running
/// nested sequences needs no recursion.
template <Stream S>
class SequenceThunk final : public Thunk<S> {
 public:
  absl::Status Run(S* /*stream*/, const Addresses& /*at*/) const override { return absl::OkStatus(); }
};

/// Says whether a copy stays in the stream's memory, comes in from the host, or goes out to the host.
enum class Direction : std::uint8_t { kWithin, kIn, kOut };

/// Copies operand 1 to operand 0, unless they have the same address.
template <Stream S>
class CopyThunk final : public Thunk<S> {
 public:
  CopyThunk(Direction direction, std::size_t bytes) : direction_(direction), bytes_(bytes) {}

  absl::Status Run([[maybe_unused]] S* stream, const Addresses& at) const override {
    if (bytes_ == 0 || at[0] == at[1]) return absl::OkStatus();
    if constexpr (HostStream<S>) {
      std::memcpy(at[0], at[1], bytes_);
      return absl::OkStatus();
    } else {
      if (direction_ == Direction::kWithin) return stream->CopyWithin(at[0], at[1], bytes_);
      return direction_ == Direction::kIn ? stream->CopyIn(at[0], at[1], bytes_)
                                          : stream->CopyOut(at[0], at[1], bytes_);
    }
  }

 private:
  Direction direction_;
  std::size_t bytes_;
};

/// Sets every byte of operand 0 to one value.
template <Stream S>
class FillThunk final : public Thunk<S> {
 public:
  FillThunk(std::uint8_t value, std::size_t bytes) : value_(value), bytes_(bytes) {}

  absl::Status Run([[maybe_unused]] S* stream, const Addresses& at) const override {
    if constexpr (HostStream<S>) {
      if (bytes_ != 0) std::memset(at[0], value_, bytes_);
      return absl::OkStatus();
    } else {
      return stream->Fill(at[0], value_, bytes_);
    }
  }

 private:
  std::uint8_t value_;
  std::size_t bytes_;
};

/// Writes the addresses of its other operands into operand 0, as an array of pointers.
template <Stream S>
class TupleThunk final : public Thunk<S> {
 public:
  absl::Status Run([[maybe_unused]] S* stream, const Addresses& at) const override {
    if constexpr (HostStream<S>) {
      Gather(at, static_cast<void**>(at[0]));
      return absl::OkStatus();
    } else {
      std::vector<void*> staging(at.size() - 1);
      Gather(at, staging.data());
      return Upload(*stream, at[0], std::move(staging));
    }
  }

 private:
  static void Gather(const Addresses& at, void** table) {
    for (std::size_t i = 1; i < at.size(); ++i) table[i - 1] = at[i];
  }
};

/// Calls a user's function on the host when the stream reaches this step, unless the stream has failed.
template <Stream S>
class CallbackThunk final : public Thunk<S> {
 public:
  using Callback = std::function<void(const Addresses&)>;

  explicit CallbackThunk(Callback callback) : callback_(std::make_shared<const Callback>(std::move(callback))) {}

  absl::Status Run([[maybe_unused]] S* stream, const Addresses& at) const override {
    if constexpr (HostStream<S>) {
      (*callback_)(at);
      return absl::OkStatus();
    } else {
      // The run, and even the plan, may be gone when the callback is called, so it gets its own copy of the addresses.
      std::vector<OperandLocation> locations(at.size());
      for (std::size_t i = 0; i < at.size(); ++i) locations[i].offset = reinterpret_cast<std::uintptr_t>(at[i]);
      return stream->Then([callback = callback_, locations = std::move(locations)](const absl::Status& so_far) {
        const std::uintptr_t base = 0;
        if (so_far.ok()) (*callback)(Addresses(locations, &base));
      });
    }
  }

 private:
  std::shared_ptr<const Callback> callback_;
};

}  // namespace hotforge::plan::detail
