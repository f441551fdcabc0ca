#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <hotforge/detail/base/cancellation.hpp>
#include <hotforge/store/byte_store.hpp>
#include <hotforge/store/detail/file.hpp>
#include <hotforge/store/detail/file_lock.hpp>
#include <hotforge/store/detail/random_token.hpp>
#include <hotforge/store/detail/store_folders.hpp>
#include <string>
#include <vector>

namespace hotforge::detail {

/// Keeps each value in a file of its own, and their total size under a limit. A value appears by an atomic rename, so
/// no reader sees part of one. Any number of threads and processes may use one directory at once. A thread
/// cannot be cancelled during an operation.
///
/// It touches only names of these forms:
///
///     ab/ab….hfr                   a value, under its key's first two digits
///     hotforge-work/KEY.lock       a lock
///     hotforge-work/KEY.N.tmp      a value being written
///     hotforge-work/usage          an estimate of the total size; see AddToUsage
class DirectoryBytes final : public ByteStore {
 public:
  DirectoryBytes(const std::filesystem::path& root, std::uint64_t max_bytes, bool shared)
      : folders_(root, shared), max_bytes_(max_bytes) {}

  [[nodiscard]] std::string Location() const override { return folders_.root().string(); }

  absl::StatusOr<std::optional<std::string>> Get(const std::string& key, Access access) override {
    const DeferCancellation defer_cancellation;
    const absl::StatusOr<File> shard = ShardOf(key, IfAbsent::kReturnClosed);
    if (!shard.ok()) return shard.status();
    const File file = *shard ? shard->Open(key + kValueSuffix, O_RDONLY) : File();
    if (!*shard || (!file && errno == ENOENT)) return std::nullopt;
    struct stat info{};
    if (!file || fstat(file.get(), &info) != 0) return folders_.Failure("open a record");
    if (absl::Status status = folders_.CheckTrusted(info); !status.ok()) return status;
    if (!S_ISREG(info.st_mode) || static_cast<std::uint64_t>(info.st_size) > kMaxRecordBytes) {
      return absl::DataLossError(Location() + ": a record is not a file of at most 256 MiB");
    }
    std::string bytes(static_cast<std::size_t>(info.st_size), '\0');
    if (!file.Read(bytes)) return folders_.Failure("read a record");
    // The modification time records the use, since most mounts seldom update the access time. Setting it fails on a
    // read-only store, where nothing is trimmed anyway.
    if (access == Access::kUse) futimens(file.get(), nullptr);
    return bytes;
  }

  // There is no fsync: a record that a power cut tears fails its checksum, and is rebuilt.
  absl::Status Put(const std::string& key, std::string_view bytes) override {
    const DeferCancellation defer_cancellation;
    if (bytes.size() > max_bytes_) return absl::OutOfRangeError(Location() + ": the record is larger than max_bytes");
    const absl::StatusOr<File> shard = ShardOf(key, IfAbsent::kCreate);
    if (!shard.ok()) return shard.status();
    const absl::StatusOr<File> work = Folder(kWorkFolder, IfAbsent::kCreate);
    if (!work.ok()) return work.status();
    if (!removed_leftovers_.exchange(true)) RemoveLeftovers(*work);

    const std::string temporary = key + '.' + RandomToken() + ".tmp";
    File file = work->Open(temporary, O_WRONLY | O_CREAT | O_EXCL, folders_.file_mode());
    if (!file) return folders_.Failure("create a record");
    if (file.Write(bytes) && file.Close() &&
        renameat(work->get(), temporary.c_str(), shard->get(), (key + kValueSuffix).c_str()) == 0) {
      return AddToUsage(*work, bytes.size());
    }
    absl::Status failure = folders_.Failure("write a record");
    unlinkat(work->get(), temporary.c_str(), 0);
    return failure;
  }

  absl::Status Remove(const std::string& key) override {
    const DeferCancellation defer_cancellation;
    const absl::StatusOr<File> shard = ShardOf(key, IfAbsent::kReturnClosed);
    if (!shard.ok() || !*shard) return shard.status();
    const bool gone = unlinkat(shard->get(), (key + kValueSuffix).c_str(), 0) == 0 || errno == ENOENT;
    return gone ? absl::OkStatus() : folders_.Failure("remove a record");
  }

  absl::StatusOr<std::vector<Item>> List() override {
    const DeferCancellation defer_cancellation;
    const absl::StatusOr<File> root = folders_.Root(IfAbsent::kReturnClosed);
    if (!root.ok()) return root.status();
    std::vector<Item> items;
    constexpr std::string_view kDigits = "0123456789abcdef";
    for (std::size_t i = 0; *root && i < 256; ++i) {
      const std::string prefix{kDigits[i / 16], kDigits[i % 16]};
      const File shard = root->Open(prefix, O_RDONLY | O_DIRECTORY);
      if (!shard && (errno == ENOENT || errno == ENOTDIR)) continue;
      const bool listed = shard && shard.ForEachFile([&](const std::string& name, const struct stat& info) {
        if (!name.starts_with(prefix) || SuffixAfterKey(name) != kValueSuffix) return;
        items.push_back({name.substr(0, kKeyDigits), static_cast<std::uint64_t>(info.st_size), ModifiedAt(info)});
      });
      if (!listed) return folders_.Failure("list it");
    }
    return items;
  }

  absl::StatusOr<std::unique_ptr<StoreLock>> TryLock(const std::string& key) override {
    const DeferCancellation defer_cancellation;
    if (!IsStoreKey(key)) return NotAKey();
    const absl::StatusOr<File> work = Folder(kWorkFolder, IfAbsent::kCreate);
    if (!work.ok()) return work.status();
    std::unique_ptr<StoreLock> lock = FileLock::TryTake(*work, key + ".lock", folders_.file_mode());
    if (lock == nullptr && errno != EWOULDBLOCK) return folders_.Failure("take a lock");
    return lock;
  }

 private:
  using IfAbsent = StoreFolders::IfAbsent;
  static constexpr std::size_t kKeyDigits = 64;
  static constexpr const char* kValueSuffix = ".hfr";
  static constexpr const char* kWorkFolder = "hotforge-work";
  static constexpr std::uint64_t kUsageScale = 256;
  static constexpr std::chrono::minutes kStaleAfter{10};

  static absl::Status NotAKey() { return absl::InvalidArgumentError("a store's key must be 64 hexadecimal digits"); }

  static std::string_view SuffixAfterKey(std::string_view name) {
    return IsStoreKey(name.substr(0, kKeyDigits)) ? name.substr(kKeyDigits) : "";
  }

  absl::StatusOr<File> Folder(const std::string& name, IfAbsent if_absent) const {
    absl::StatusOr<File> root = folders_.Root(if_absent);
    return root.ok() && *root ? folders_.Folder(*root, name, if_absent) : std::move(root);
  }

  absl::StatusOr<File> ShardOf(const std::string& key, IfAbsent if_absent) const {
    return IsStoreKey(key) ? Folder(key.substr(0, 2), if_absent) : NotAKey();
  }

  /// Removes the temporary files and lock files that dead processes left. Taking and dropping a lock removes its file.
  void RemoveLeftovers(const File& work) const {
    const auto stale = std::chrono::system_clock::now() - kStaleAfter;
    static_cast<void>(work.ForEachFile([&](const std::string& name, const struct stat& info) {
      if (SuffixAfterKey(name).ends_with(".tmp") && ModifiedAt(info) < stale) unlinkat(work.get(), name.c_str(), 0);
      if (SuffixAfterKey(name) == ".lock" && ModifiedAt(info) < stale)
        FileLock::TryTake(work, name, folders_.file_mode());
    }));
  }

  /// Adds a write to the estimate of the store's size, and trims the store if that passes the limit.
  ///
  /// The estimate is the usage file's length times `kUsageScale`, because processes can append to a file without a
  /// lock. It errs high, since nothing is subtracted for a value that is replaced or removed. Trimming corrects it and
  /// frees a tenth of the store, so scans are rare enough for a write to cost the same on average at any size.
  absl::Status AddToUsage(const File& work, std::uint64_t written) {
    const File usage = work.Open("usage", O_WRONLY | O_CREAT | O_APPEND, folders_.file_mode());
    const auto scaled = [](std::uint64_t bytes) { return static_cast<off_t>(bytes / kUsageScale + 1); };
    const bool appended = usage && usage.Write(std::string(static_cast<std::size_t>(scaled(written)), '\0'));
    const off_t estimate = appended ? lseek(usage.get(), 0, SEEK_END) : -1;
    if (estimate < 0) return folders_.Failure("note its size");
    const bool is_new = estimate == scaled(written);
    if (!is_new && estimate < scaled(max_bytes_)) return absl::OkStatus();

    // The estimate is lowered before the scan, so that other writers do not each start a scan too.
    const std::uint64_t limit = std::max(max_bytes_ - max_bytes_ / 10, written);
    const off_t lowered = std::min(estimate, scaled(limit));
    if (ftruncate(usage.get(), lowered) != 0) return folders_.Failure("note its size");
    RemoveLeftovers(work);
    const absl::StatusOr<std::uint64_t> left = Trim(limit);
    if (!left.ok()) return left.status();
    const off_t added_meanwhile = std::max<off_t>(lseek(usage.get(), 0, SEEK_END) - lowered, 0);
    return ftruncate(usage.get(), scaled(*left) + added_meanwhile) == 0 ? absl::OkStatus()
                                                                        : folders_.Failure("note its size");
  }

  /// Removes the least recently used values until the rest fit in `limit`. Returns the bytes that remain.
  absl::StatusOr<std::uint64_t> Trim(std::uint64_t limit) {
    absl::StatusOr<std::vector<Item>> items = List();
    if (!items.ok()) return items.status();
    std::uint64_t total = 0;
    for (const Item& item : *items) total += item.bytes;
    absl::Status status;
    for (const Item& item : ItemsOverLimit(*std::move(items), limit)) {
      status.Update(Remove(item.key));
      total -= item.bytes;
    }
    if (!status.ok()) return status;
    return total;
  }

  StoreFolders folders_;
  std::uint64_t max_bytes_;
  std::atomic<bool> removed_leftovers_{false};
};

}  // namespace hotforge::detail
