#include "records.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include <hotforge/store/detail/record_format.hpp>

#include "display.hpp"

namespace hotforge::tool {
namespace {

/// Reads and decodes a record. Fails with NotFound if it has been removed since it was listed.
absl::StatusOr<StoredRecord> Read(const SourceStore& source, const ByteStore::Item& item) {
  auto held = source.store.Get(item.key, ByteStore::Access::kInspect);
  if (absl::IsDataLoss(held.status())) return StoredRecord{item, {}, held.status()};
  if (!held.ok()) return held.status();
  std::optional<std::string>& bytes = *held;
  if (!bytes) return absl::NotFoundError("the record has just been removed");
  absl::StatusOr<Record> record = detail::DecodeRecord(*bytes, source.secret);
  if (record.ok() && detail::StoreKeyOf(record->identity) != item.key)
    record = absl::DataLossError("it is another key's");
  return StoredRecord{item, *std::move(bytes), std::move(record)};
}

}  // namespace

absl::Status ForEachRecord(const SourceStore& source, const std::function<absl::Status(const StoredRecord&)>& visit) {
  auto items = source.store.List();
  if (!items.ok()) return items.status();
  detail::SortByLastUse(*items);
  ProgressBar progress(items->size());
  for (const ByteStore::Item& item : *items) {
    const absl::StatusOr<StoredRecord> stored = Read(source, item);
    progress.Step();
    if (absl::IsNotFound(stored.status())) continue;
    if (absl::Status status = stored.ok() ? visit(*stored) : stored.status(); !status.ok()) return status;
  }
  return absl::OkStatus();
}

absl::StatusOr<StoredRecord> FindRecord(const SourceStore& source, const std::string& key_prefix) {
  auto items = source.store.List();
  if (!items.ok()) return items.status();
  const std::string prefix = absl::AsciiStrToLower(key_prefix);
  std::erase_if(*items, [&](const ByteStore::Item& item) { return !item.key.starts_with(prefix); });
  if (items->size() == 1) return Read(source, items->front());
  return absl::InvalidArgumentError(absl::StrCat(items->empty() ? "no" : absl::StrCat(items->size()),
                                                 " records have a key that starts with '", key_prefix,
                                                 "'; `hotforge list` shows the keys"));
}

}  // namespace hotforge::tool
