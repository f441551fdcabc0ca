#pragma once

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hotforge/detail/host/cancellation.hpp>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

namespace hotforge::detail {

/// Owns the descriptor of an open file or directory, for one thread at a time. A method that fails leaves the cause in
/// `errno`, and the destructor preserves it. Names are opened relative to a directory that is already open, so that a
/// directory that was checked cannot be swapped for another.
class File {
 public:
  explicit File(int descriptor = -1) : descriptor_(descriptor) {}
  File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  File& operator=(File other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~File() {
    if (!*this) return;
    const DeferCancellation defer_cancellation;
    const int cause = errno;
    close(descriptor_);
    errno = cause;
  }

  explicit operator bool() const { return descriptor_ >= 0; }
  [[nodiscard]] int get() const { return descriptor_; }

  /// Opens `name` in this directory. It follows no symbolic link, and does not block if `name` is a pipe.
  [[nodiscard]] File Open(const std::string& name, int flags, mode_t mode = 0) const {
    return File(openat(descriptor_, name.c_str(), flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, mode));
  }

  /// Fills `bytes`, or shortens it if the file ends first.
  [[nodiscard]] bool Read(std::string& bytes) const {
    for (std::size_t done = 0; done < bytes.size();) {
      const ssize_t count = TEMP_FAILURE_RETRY(read(descriptor_, bytes.data() + done, bytes.size() - done));
      if (count < 0) return false;
      if (count == 0) bytes.resize(done);
      done += static_cast<std::size_t>(count);
    }
    return true;
  }

  [[nodiscard]] bool Write(std::string_view bytes) const {
    while (!bytes.empty()) {
      const ssize_t count = TEMP_FAILURE_RETRY(write(descriptor_, bytes.data(), bytes.size()));
      if (count <= 0) return false;
      bytes.remove_prefix(static_cast<std::size_t>(count));
    }
    return true;
  }

  /// Closes the file and says whether that worked, since some file systems report a failed write only here.
  [[nodiscard]] bool Close() { return close(std::exchange(descriptor_, -1)) == 0; }

  /// Visits this directory's regular files. It fails if any cannot be examined, unless that one has just been removed.
  template <std::invocable<const std::string&, const struct stat&> Visitor>
  [[nodiscard]] bool ForEachFile(const Visitor& visit) const {
    File again = Open(".", O_RDONLY | O_DIRECTORY);
    const std::unique_ptr<DIR, int (*)(DIR*)> listing(again ? fdopendir(again.get()) : nullptr, closedir);
    if (!listing) return false;
    again.descriptor_ = -1;  // The listing owns the descriptor now.
    for (;;) {
      errno = 0;
      const dirent* item = readdir(listing.get());  // NOLINT(concurrency-mt-unsafe): the listing is this thread's.
      if (item == nullptr) return errno == 0;
      struct stat info{};
      const std::string name = item->d_name;
      const bool found = fstatat(descriptor_, name.c_str(), &info, AT_SYMLINK_NOFOLLOW) == 0;
      if (!found && errno != ENOENT) return false;
      if (found && S_ISREG(info.st_mode)) visit(name, info);
    }
  }

 private:
  int descriptor_;
};

/// A time by the clock that dates the files, which on a file server is not this machine's.
using FileTime = std::chrono::system_clock::time_point;

/// Returns a file's modification time, held between 1970 and 2106 so that no sum or difference of two overflows.
inline FileTime ModifiedAt(const struct stat& info) {
  const std::chrono::seconds seconds(std::clamp<std::int64_t>(info.st_mtim.tv_sec, 0, UINT32_MAX));
  return FileTime(seconds + std::chrono::nanoseconds(info.st_mtim.tv_nsec));
}

}  // namespace hotforge::detail
