#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include <hotforge/backend.hpp>
#include <hotforge/clock.hpp>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace hotforge {

/// Holds compiled code as a store keeps it. It is a plain value.
struct Record {
  /// Names everything that decides the code. Two builds share a record only if all of it is equal.
  Fields identity;
  /// This is the code, as the backend's `Emit` returned it.
  Artifact artifact;

  /// This is the program's name. It and the next two are only for people to read, and do not affect which record is
  /// found.
  std::string name{};
  /// This is the key, as `Specialization::ToString` prints it.
  std::string specialization{};
  /// This is how long the compile took.
  Duration compile_time{};

  bool operator==(const Record&) const = default;
};

/// Stands for the right to compile one key, so that other processes wait and do not compile it too. The thread that
/// took it releases it by destroying it. It only saves work, so results are right without it.
class StoreLock {
 public:
  virtual ~StoreLock() = default;
};

/// Keeps compiled code for later processes. An error from a store never fails a call. Its members are called from many
/// threads at once. To keep records somewhere new, implement `ByteStore` and wrap it in a `RecordStore`.
class Store {
 public:
  /// Holds the result of `Get`. It is a plain value.
  struct Lookup {
    /// This is empty after a miss.
    std::optional<Record> record{};
    /// Lists what went wrong. There can be errors and a record too, as when one store of a chain failed.
    std::vector<absl::Status> errors{};
  };

  virtual ~Store() = default;

  /// Looks for a record. One that is returned is whole, and has exactly this identity.
  virtual Lookup Get(const Fields& identity) = 0;

  /// Replaces any record with the same identity. It returns false if the store chose not to keep this one.
  virtual absl::StatusOr<bool> Put(const Record& record) = 0;

  /// Waits, for a bounded time, until nobody else is compiling this identity. It returns null if the store has no
  /// locks.
  virtual absl::StatusOr<std::unique_ptr<StoreLock>> Lock(const Fields& /*identity*/) { return nullptr; }
};

}  // namespace hotforge
