#include <absl/strings/str_cat.h>

#include <hotforge/store/detail/record_format.hpp>
#include <map>

#include "display.hpp"
#include "records.hpp"

namespace hotforge::tool {

absl::StatusOr<Report> Prune(const SourceStore& source, const PruneLimits& limits) {
  std::map<std::string, std::uint64_t> to_remove;
  if (limits.damaged) {
    // A wrong secret must not empty the store, so a signature does not count as damage.
    const absl::Status status = ForEachRecord({source.store, ""}, [&](const StoredRecord& stored) {
      if (!stored.sound()) to_remove.emplace(stored.item.key, stored.item.bytes);
      return absl::OkStatus();
    });
    if (!status.ok()) return status;
  }
  auto items = source.store.List();
  if (!items.ok()) return items.status();
  const std::size_t total = items->size();
  const auto now = std::chrono::system_clock::now();
  std::erase_if(*items, [&](const ByteStore::Item& item) {
    if (limits.max_bytes == 0U || (limits.max_idle && now - item.last_used > *limits.max_idle))
      to_remove.emplace(item.key, item.bytes);
    return to_remove.contains(item.key);
  });
  for (const auto& item : detail::ItemsOverLimit(*std::move(items), limits.max_bytes.value_or(UINT64_MAX)))
    to_remove.emplace(item.key, item.bytes);

  std::uint64_t freed = 0;
  ProgressBar progress(to_remove.size());
  for (const auto& [key, bytes] : to_remove) {
    if (absl::Status status = limits.dry_run ? absl::OkStatus() : source.store.Remove(key); !status.ok()) return status;
    freed += bytes;
    progress.Step();
  }
  return Report{absl::StrCat(limits.dry_run ? "would remove " : "removed ", to_remove.size(), " of ",
                             RecordCount(total), ", ", ReadableSize(freed), "\n"),
                {{"records", total}, {"removed", to_remove.size()}, {"bytes", freed}, {"dry_run", limits.dry_run}}};
}

absl::StatusOr<Report> Copy(const SourceStore& source, ByteStore& destination) {
  std::size_t copied = 0;
  std::size_t bad = 0;
  std::size_t left_alone = 0;
  const absl::Status status = ForEachRecord(source, [&](const StoredRecord& stored) {
    // With a secret, only what is known to be signed may pass.
    if (source.secret.empty() ? !stored.sound() : !stored.record.ok()) {
      ++bad;
      return absl::OkStatus();
    }
    const bool newer_there = detail::HoldsUnknownVersion(destination, stored.item.key).value_or(false);
    ++(newer_there ? left_alone : copied);
    return newer_there ? absl::OkStatus() : destination.Put(stored.item.key, stored.bytes);
  });
  if (!status.ok()) return status;
  return Report{absl::StrCat("copied ", RecordCount(copied), "; skipped ", bad, " bad and ", left_alone,
                             " that are there in an unknown version\n"),
                {{"copied", copied}, {"bad", bad}, {"unknown_version", left_alone}},
                bad != 0};
}

}  // namespace hotforge::tool
