#pragma once

#include <absl/status/status.h>

#include <hotforge/store/byte_store.hpp>
#include <optional>
#include <string>
#include <thread>

namespace hotforge::testing {

/// Checks an empty ByteStore against what `RecordStore` relies on, and names the first law that it breaks.
inline absl::Status CheckStoreLaws(ByteStore& store) {
  absl::Status status;
  const auto law = [&status](bool holds, const std::string& that) {
    if (!holds) status.Update(absl::FailedPreconditionError("the store breaks the law that " + that));
  };
  const auto holds = [&store](const std::string& key, const std::optional<std::string>& value) {
    const auto held = store.Get(key, ByteStore::Access::kUse);
    return held.ok() && *held == value;
  };
  const std::string one(64, '1');
  const std::string two(64, 'f');
  const std::string awkward("\0\r\n%s\xff", 6);

  law(holds(one, std::nullopt), "a miss is no error");
  law(store.Remove(one).ok(), "removing nothing succeeds");
  law(store.Put(one, awkward).ok() && store.Put(two, "").ok() && holds(one, awkward) && holds(two, ""),
      "any bytes come back as they were put");
  law(store.Remove(two).ok() && holds(two, std::nullopt) && holds(one, awkward), "removing takes one key");
  {
    const auto first = store.TryLock(one);
    const auto other = store.TryLock(two);
    law(first.ok() && *first != nullptr && other.ok() && *other != nullptr, "keys are locked apart");
    const auto items = store.List();
    law(items.ok() && items->size() == 1 && items->front().key == one && items->front().bytes == awkward.size(),
        "the list has the values and nothing else");
  }
  const auto again = store.TryLock(one);
  law(again.ok() && *again != nullptr, "a lock that is destroyed is free");

  const std::string old_value(100'000, 'a');
  const std::string new_value(50'000, 'b');
  law(store.Put(one, old_value).ok() && holds(one, old_value), "a put replaces the value");
  {
    const std::jthread writer([&] {
      for (int i = 0; i < 100; ++i) store.Put(one, i % 2 == 0 ? new_value : old_value).IgnoreError();
    });
    for (int i = 0; i < 200; ++i) {
      const auto held = store.Get(one, ByteStore::Access::kInspect);
      law(held.ok() && (*held == old_value || *held == new_value), "a reader gets the old value or the new");
    }
  }
  status.Update(store.Remove(one));
  return status;
}

}  // namespace hotforge::testing
