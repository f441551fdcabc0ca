#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include <hotforge/detail/host/cancellation.hpp>
#include <utility>

namespace hotforge::child {

/// Owns a file descriptor that stays open while the host's own code runs. One thread may use it at a time.
///
/// A host may close all the descriptors that it does not know, and get their numbers again. So this remembers which
/// file it is, and closes no other.
class Descriptor {
 public:
  Descriptor() = default;
  /// It is empty if `number` is negative.
  explicit Descriptor(int number) : number_(number), file_(FileOf(number)) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)), file_(std::move(other.file_)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    std::swap(file_, other.file_);
    return *this;
  }
  ~Descriptor() {
    const detail::DeferCancellation defer;
    if (IsOpen()) close(number_);
  }

  [[nodiscard]] bool IsOpen() const { return number_ >= 0 && FileOf(number_) == file_; }
  /// Leaves the number open.
  void Forget() { number_ = -1; }
  [[nodiscard]] int get() const { return number_; }

 private:
  static std::pair<dev_t, ino_t> FileOf(int number) {
    struct stat info{};
    return number >= 0 && fstat(number, &info) == 0 ? std::pair(info.st_dev, info.st_ino) : std::pair<dev_t, ino_t>();
  }

  int number_ = -1;
  std::pair<dev_t, ino_t> file_;
};

}  // namespace hotforge::child
