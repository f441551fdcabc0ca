#pragma once

#include <concepts>
#include <hotforge/store.hpp>
#include <memory>
#include <utility>
#include <vector>

namespace hotforge {

/// Joins several stores into one, such as a directory in front of Redis. They are asked in order, and a hit in one is
/// copied into those before it. New records go to all of them, and one that fails does not stop the others. Any thread
/// may use it.
class ChainStore final : public Store {
 public:
  /// Takes the stores with the nearest first. Null ones are left out.
  explicit ChainStore(std::vector<std::shared_ptr<Store>> stores) : stores_(std::move(stores)) {
    std::erase(stores_, nullptr);
  }

  /// Does the same for stores that are given as separate arguments.
  template <std::derived_from<Store>... Stores>
  explicit ChainStore(std::shared_ptr<Stores>... stores)
      : ChainStore(std::vector<std::shared_ptr<Store>>{std::move(stores)...}) {}

  Lookup Get(const Fields& identity) override {
    Lookup result;
    for (auto store = stores_.begin(); store != stores_.end() && !result.record; ++store) {
      Lookup found = (*store)->Get(identity);
      result.record = std::move(found.record);
      result.errors.insert(result.errors.end(), found.errors.begin(), found.errors.end());
      for (auto nearer = stores_.begin(); result.record && nearer != store; ++nearer) {
        if (const auto kept = (*nearer)->Put(*result.record); !kept.ok()) result.errors.push_back(kept.status());
      }
    }
    return result;
  }

  absl::StatusOr<bool> Put(const Record& record) override {
    absl::Status first_error;
    bool kept = false;
    for (const auto& store : stores_) {
      const absl::StatusOr<bool> result = store->Put(record);
      first_error.Update(result.status());
      kept = kept || result.value_or(false);
    }
    if (!first_error.ok()) return first_error;
    return kept;
  }

  /// Takes the lock of each store that grants it. The nearest comes first, so that only one process on each machine
  /// polls a shared store.
  absl::StatusOr<std::unique_ptr<StoreLock>> Lock(const Fields& identity) override {
    /// Holds the stores' locks, and releases them together. It belongs to the thread that took them.
    struct Locks : StoreLock {
      std::vector<std::unique_ptr<StoreLock>> held;
    };
    auto locks = std::make_unique<Locks>();
    absl::Status first_error;
    for (const auto& store : stores_) {
      auto lock = store->Lock(identity);
      first_error.Update(lock.status());
      if (lock.ok() && *lock != nullptr) locks->held.push_back(*std::move(lock));
    }
    if (!locks->held.empty()) return locks;
    if (!first_error.ok()) return first_error;
    return nullptr;
  }

 private:
  std::vector<std::shared_ptr<Store>> stores_;
};

}  // namespace hotforge
