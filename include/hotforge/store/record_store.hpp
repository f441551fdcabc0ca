#pragma once

#include <algorithm>
#include <chrono>
#include <hotforge/store.hpp>
#include <hotforge/store/byte_store.hpp>
#include <hotforge/store/detail/record_format.hpp>
#include <memory>
#include <string>
#include <thread>
#include <utility>

namespace hotforge {

/// Holds the settings that every RecordStore has. Members may be added.
struct RecordOptions {
  /// If this is not empty, records are signed with it, and a record without that signature is not used.
  std::string secret{};
  /// Keeps the store from writing or locking, as for one that is shipped inside an image.
  bool read_only = false;
  /// This is how long to wait for another process's compile before doing the same work.
  Duration lock_timeout = std::chrono::seconds(30);
};

/// Makes a Store of a ByteStore. It adds a checksum to each record, and a signature if it has a secret, and never
/// returns a record that fails those checks. Any thread may use it.
class RecordStore : public Store {
 public:
  /// Keeps records in `bytes`, which must not be null.
  explicit RecordStore(std::shared_ptr<ByteStore> bytes, RecordOptions options = {})
      : bytes_(std::move(bytes)), options_(std::move(options)) {
    // These start libcrypto now, so that no call pays the millisecond that it takes, and no fork finds it half started.
    detail::Sha256("");
    if (!options_.secret.empty()) detail::HmacSha256(options_.secret, "");
  }

  /// Returns the underlying store, for listing or removing records.
  [[nodiscard]] ByteStore& bytes() const { return *bytes_; }

  Lookup Get(const Fields& identity) override {
    const std::string key = detail::StoreKeyOf(identity);
    if (key.empty()) return {.errors = {NoChecksum()}};
    const auto held = bytes_->Get(key, options_.read_only ? ByteStore::Access::kInspect : ByteStore::Access::kUse);
    if (!held.ok()) return {.errors = {held.status()}};
    const std::optional<std::string>& bytes = *held;
    if (!bytes) return {};
    absl::StatusOr<Record> record = detail::DecodeRecord(*bytes, options_.secret);
    if (record.ok() && record->identity != identity) record = absl::DataLossError("it is another key's");
    if (record.ok()) return {*std::move(record)};
    if (absl::IsUnimplemented(record.status())) return {};
    return {.errors = {{record.status().code(), bytes_->Location() + ": record " + key.substr(0, kShownDigits) +
                                                    " is not used: " + std::string(record.status().message())}}};
  }

  absl::StatusOr<bool> Put(const Record& record) override {
    if (options_.read_only) return false;
    const std::string key = detail::StoreKeyOf(record.identity);
    if (key.empty()) return NoChecksum();
    const std::string bytes =
        record.artifact.size() < kMaxRecordBytes ? detail::EncodeRecord(record, options_.secret) : "";
    if (bytes.empty() || bytes.size() > kMaxRecordBytes) {
      return absl::OutOfRangeError(bytes_->Location() + ": the record would be larger than 256 MiB");
    }
    if (detail::HoldsUnknownVersion(*bytes_, key).value_or(false)) return false;
    if (absl::Status status = bytes_->Put(key, bytes); !status.ok()) return status;
    return true;
  }

  absl::StatusOr<std::unique_ptr<StoreLock>> Lock(const Fields& identity) override {
    if (options_.read_only) return nullptr;
    const std::string key = detail::StoreKeyOf(identity);
    if (key.empty()) return NoChecksum();
    const auto started = std::chrono::steady_clock::now();
    for (;;) {
      auto lock = bytes_->TryLock(key);
      if (!lock.ok() || *lock != nullptr) return lock;
      const Duration waited = std::chrono::steady_clock::now() - started;
      if (waited >= options_.lock_timeout) {
        return absl::DeadlineExceededError(bytes_->Location() +
                                           ": another process has been compiling this for longer than lock_timeout");
      }
      // This polls, because a blocking lock has no deadline. Sleeping for an eighth of the time waited so far keeps
      // the delay after the lock is freed in proportion. The thread may be cancelled here, where it holds nothing.
      std::this_thread::sleep_for(
          std::clamp<Duration>(waited / 8, std::chrono::milliseconds(1), std::chrono::milliseconds(100)));
    }
  }

 private:
  [[nodiscard]] absl::Status NoChecksum() const {
    return absl::UnavailableError(bytes_->Location() +
                                  ": libcrypto cannot compute a checksum; use the store before the process exits");
  }

  static constexpr std::size_t kShownDigits = 12;

  std::shared_ptr<ByteStore> bytes_;
  RecordOptions options_;
};

}  // namespace hotforge
