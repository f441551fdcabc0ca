#pragma once

#include <sys/file.h>
#include <sys/mman.h>

#include <hotforge/detail/host/cancellation.hpp>
#include <hotforge/store.hpp>
#include <hotforge/store/detail/file.hpp>
#include <memory>
#include <string>
#include <utility>

namespace hotforge::detail {

/// Holds an exclusive `flock` on a lock file, which keeps out other threads as well as other processes. The destructor
/// removes the file. If the holder dies, the file stays but the kernel frees the lock. It belongs to one thread.
class FileLock final : public StoreLock {
 public:
  /// Takes the lock without waiting. Returns null on failure; `errno` is `EWOULDBLOCK` if somebody else holds it.
  static std::unique_ptr<FileLock> TryTake(const File& folder, const std::string& name, mode_t mode) {
    File own_folder = folder.Open(".", O_RDONLY | O_DIRECTORY);
    File file = own_folder ? folder.Open(name, O_RDWR | O_CREAT, mode) : File();
    if (!file || flock(file.get(), LOCK_EX | LOCK_NB) != 0) return nullptr;
    // The last holder may have removed this file after it was opened here, and a new file may have its name by now.
    struct stat held{};
    struct stat named{};
    if (fstat(file.get(), &held) != 0) return nullptr;
    const bool still_named = fstatat(folder.get(), name.c_str(), &named, AT_SYMLINK_NOFOLLOW) == 0;
    if (still_named && named.st_ino == held.st_ino) {
      return std::make_unique<FileLock>(std::move(own_folder), name, std::move(file));
    }
    if (still_named || errno == ENOENT) errno = EWOULDBLOCK;
    return nullptr;
  }

  FileLock(File folder, std::string name, File file)
      : folder_(std::move(folder)), name_(std::move(name)), file_(std::move(file)) {
    // A forked child would inherit a descriptor, and so hold the lock if this process died. A mapping keeps the file
    // open too, and can be withheld from a child.
    mapping_ = mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE, file_.get(), 0);
    if (mapping_ != MAP_FAILED && madvise(mapping_, 1, MADV_DONTFORK) == 0) file_ = File();
  }
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;

  ~FileLock() override {
    const DeferCancellation defer_cancellation;
    if (holder_ != getpid()) return;
    unlinkat(folder_.get(), name_.c_str(), 0);
    if (mapping_ != MAP_FAILED) munmap(mapping_, 1);
  }

 private:
  File folder_;
  std::string name_;
  File file_;
  void* mapping_ = MAP_FAILED;
  pid_t holder_ = getpid();
};

}  // namespace hotforge::detail
