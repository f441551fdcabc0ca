#pragma once

#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <hotforge/detail/host/cancellation.hpp>
#include <span>
#include <string>

namespace hotforge::detail {

/// Reads memory that may have been freed or unmapped, by having the kernel copy it through a pipe. A sandbox that would
/// end the process for `process_vm_readv` allows that. One thread may use it at a time.
class MemoryReader {
 public:
  // Any pipe has room for this many bytes, and one system call takes this many pieces.
  static constexpr std::size_t kMostBytes = 4096;
  static constexpr std::size_t kMostPieces = 1024;

  MemoryReader() {
    if (pipe2(ends_.data(), O_CLOEXEC | O_NONBLOCK) != 0) ends_ = {-1, -1};
  }
  MemoryReader(const MemoryReader&) = delete;
  MemoryReader& operator=(const MemoryReader&) = delete;
  ~MemoryReader() {
    const DeferCancellation defer;
    for (const int end : ends_) {
      if (end >= 0) close(end);
    }
  }

  /// Joins the pieces in `bytes`, and returns those of the first bytes that could be read.
  [[nodiscard]] std::span<const char> Read(std::span<const iovec> pieces, std::array<char, kMostBytes>& bytes) const {
    // These bypass the C library's functions, in which a sanitizer would report memory that has been freed.
    if (syscall(SYS_writev, ends_[1], pieces.data(), pieces.size()) <= 0) return {};
    const long count = syscall(SYS_read, ends_[0], bytes.data(), bytes.size());
    return {bytes.data(), count > 0 ? static_cast<std::size_t>(count) : 0};
  }

  /// Returns the bytes of the page that starts at `address`, or none. A page here is `kMostBytes` long. Memory that
  /// belongs to a device is not read, since a read may be a command to it.
  [[nodiscard]] std::string ReadPage(std::uintptr_t address) const {
    const iovec page{std::bit_cast<void*>(address), kMostBytes};
    std::array<char, kMostBytes> bytes{};
    // A kernel that does not know the advice refuses it for the stack too.
    if (IsRefused(address) && !IsRefused(reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)))) return {};
    return {bytes.data(), Read({&page, 1}, bytes).size() == kMostBytes ? kMostBytes : 0};
  }

 private:
  /// The advice `MADV_POPULATE_READ` touches no device's mapping, and fails for one.
  static bool IsRefused(std::uintptr_t address) {
    constexpr int kPopulateRead = 22;
    const auto page = static_cast<std::uintptr_t>(getpagesize());
    return syscall(SYS_madvise, address / page * page, page, kPopulateRead) != 0;
  }

  std::array<int, 2> ends_{};
};

}  // namespace hotforge::detail
