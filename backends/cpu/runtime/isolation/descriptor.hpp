#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <hotforge/detail/base/cancellation.hpp>
#include <utility>

namespace hotforge::cpu::detail {

/// Owns a file descriptor that stays open while the host's own code runs. One thread may use it at a time.
///
/// It is never 0, 1 or 2, where a host that has closed its standard streams would print. And a host may close all the
/// descriptors that it does not know, and get their numbers again, so it remembers which file it is.
class Descriptor {
 public:
  Descriptor() = default;
  /// It is empty if `number` is negative, or if no other number is free.
  explicit Descriptor(int number) : number_(number) {
    if (0 <= number && number <= STDERR_FILENO) {
      number_ = fcntl(number, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
      close(number);
    }
    file_ = FileOf(number_);
  }
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)), file_(std::move(other.file_)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    std::swap(file_, other.file_);
    return *this;
  }
  ~Descriptor() {
    const hotforge::detail::DeferCancellation defer;
    if (IsOpen()) close(number_);
  }

  [[nodiscard]] bool IsOpen() const { return number_ >= 0 && FileOf(number_) == file_; }
  [[nodiscard]] int get() const { return number_; }

 private:
  static std::pair<dev_t, ino_t> FileOf(int number) {
    struct stat info{};
    return number >= 0 && fstat(number, &info) == 0 ? std::pair(info.st_dev, info.st_ino) : std::pair<dev_t, ino_t>();
  }

  int number_ = -1;
  std::pair<dev_t, ino_t> file_;
};

}  // namespace hotforge::cpu::detail
