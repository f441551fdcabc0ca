#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <hotforge/detail/host/cancellation.hpp>
#include <hotforge/store/byte_store.hpp>
#include <hotforge/store/detail/file.hpp>
#include <hotforge/store/detail/file_lock.hpp>
#include <hotforge/store/detail/random_token.hpp>
#include <hotforge/store/detail/store_folders.hpp>
#include <hotforge/store/detail/write_log.hpp>
#include <string>
#include <unordered_set>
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
///     hotforge-work/writes         the order of the writes; see WriteLog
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

    const std::string name = key + kValueSuffix;
    bool written = WriteAndRename(*work, key, bytes, *shard, name);
    // If the clock jumped during the write, another process may have taken the temporary file for a leftover.
    if (!written && errno == ENOENT) written = WriteAndRename(*work, key, bytes, *shard, name);
    if (!written) return folders_.Failure("write a record");
    if (struct stat info{}; fstatat(shard->get(), name.c_str(), &info, AT_SYMLINK_NOFOLLOW) == 0) {
      WriteLog::Append(*work, folders_.file_mode(), key, ModifiedAt(info));
    }
    return AddToUsage(*work, key, bytes.size());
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
    absl::StatusOr<std::vector<Item>> items = ListFiles();
    if (!items.ok()) return items;
    const File work = Folder(kWorkFolder, IfAbsent::kReturnClosed).value_or(File());
    CorrectTimes(*items, work, WriteLog(work));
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
  static constexpr const char* kUsageFile = "usage";
  static constexpr std::uint64_t kUsageScale = 256;
  static constexpr std::chrono::minutes kStaleAfter{10};
  static constexpr std::chrono::seconds kFileTimeRounding{3};  // The coarsest file systems count in steps of 2 s.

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

  /// Gives `folder` a file called `name` in one step. On failure it leaves no file behind, and the cause in `errno`.
  [[nodiscard]] bool WriteAndRename(const File& work, const std::string& key, std::string_view bytes,
                                    const File& folder, const std::string& name) const {
    const std::string temporary = key + '.' + RandomToken() + ".tmp";
    File file = work.Open(temporary, O_WRONLY | O_CREAT | O_EXCL, folders_.file_mode());
    if (!file) return false;
    if (file.Write(bytes) && file.Close() && renameat(work.get(), temporary.c_str(), folder.get(), name.c_str()) == 0) {
      return true;
    }
    const int cause = errno;
    unlinkat(work.get(), temporary.c_str(), 0);
    errno = cause;
    return false;
  }

  /// Lists the values with their files' times as they are.
  [[nodiscard]] absl::StatusOr<std::vector<Item>> ListFiles() const {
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

  /// Reads the clock that dates the files, by touching one. Where that is not allowed, it reads this machine's.
  static FileTime FileSystemNow(const File& usage) {
    struct stat info{};
    const bool touched = usage && futimens(usage.get(), nullptr) == 0 && fstat(usage.get(), &info) == 0;
    return touched ? ModifiedAt(info) : std::chrono::system_clock::now();
  }

  /// Turns file times into times of last use by this machine's clock, and puts later writes first to break ties. It
  /// reads the clock after the files were listed, so that one written meanwhile does not seem to be in the future.
  static void CorrectTimes(std::vector<Item>& items, const File& work, const WriteLog& log) {
    const FileTime their_now = FileSystemNow(work ? work.Open(kUsageFile, O_RDONLY) : File());
    const auto our_now = std::chrono::system_clock::now();
    log.Correct(items, their_now);
    // A small difference is only rounding, and correcting for it would make each listing's times differ.
    const auto skew =
        std::chrono::abs(our_now - their_now) > kFileTimeRounding ? our_now - their_now : FileTime::duration();
    for (Item& item : items) {
      const bool in_future = item.last_used > their_now;
      item.last_used = in_future ? item.last_used + skew : std::min(item.last_used + skew, our_now);
    }
  }

  /// Removes the temporary files and lock files that dead processes left. Taking and dropping a lock removes its file.
  void RemoveLeftovers(const File& work) const {
    const FileTime now = FileSystemNow(work.Open(kUsageFile, O_WRONLY | O_CREAT, folders_.file_mode()));
    static_cast<void>(work.ForEachFile([&](const std::string& name, const struct stat& info) {
      if (std::chrono::abs(now - ModifiedAt(info)) < kStaleAfter) return;
      if (SuffixAfterKey(name).ends_with(".tmp")) unlinkat(work.get(), name.c_str(), 0);
      if (SuffixAfterKey(name) == ".lock") FileLock::TryTake(work, name, folders_.file_mode());
    }));
  }

  /// Adds a write to the estimate of the store's size, and trims the store if that passes the limit.
  ///
  /// The estimate is the usage file's length times `kUsageScale`, because processes can append to a file without a
  /// lock. It errs high, since nothing is subtracted for a value that is replaced or removed. Trimming corrects it and
  /// frees a tenth of the store, so scans are rare enough for a write to cost the same on average at any size.
  absl::Status AddToUsage(const File& work, const std::string& key, std::uint64_t written) {
    const File usage = work.Open(kUsageFile, O_WRONLY | O_CREAT | O_APPEND, folders_.file_mode());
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
    const absl::StatusOr<std::uint64_t> left = Trim(work, limit, key);
    if (!left.ok()) return left.status();
    const off_t added_meanwhile = std::max<off_t>(lseek(usage.get(), 0, SEEK_END) - lowered, 0);
    return ftruncate(usage.get(), scaled(*left) + added_meanwhile) == 0 ? absl::OkStatus()
                                                                        : folders_.Failure("note its size");
  }

  /// Removes the least recently used values until the rest fit in `limit`, but never `new_key`, which has just been
  /// written. Returns the bytes that remain.
  absl::StatusOr<std::uint64_t> Trim(const File& work, std::uint64_t limit, const std::string& new_key) {
    absl::StatusOr<std::vector<Item>> items = ListFiles();
    if (!items.ok()) return items.status();
    const WriteLog log(work);
    CorrectTimes(*items, work, log);
    std::vector<Item> others;
    for (const Item& item : *items) {
      if (item.key == new_key) {
        limit -= std::min(item.bytes, limit);
      } else {
        others.push_back(item);
      }
    }
    absl::Status status;
    std::unordered_set<std::string> removed;
    for (const Item& item : ItemsOverLimit(std::move(others), limit)) {
      status.Update(Remove(item.key));
      removed.insert(item.key);
    }
    if (!status.ok()) return status;
    std::erase_if(*items, [&](const Item& item) { return removed.contains(item.key); });
    // This keeps the log from growing for ever. It loses the lines that others have appended since it was read.
    static_cast<void>(WriteAndRename(work, new_key, log.TextFor(*items), work, WriteLog::kFileName));
    std::uint64_t total = 0;
    for (const Item& item : *items) total += item.bytes;
    return total;
  }

  StoreFolders folders_;
  std::uint64_t max_bytes_;
  std::atomic<bool> removed_leftovers_{false};
};

}  // namespace hotforge::detail
