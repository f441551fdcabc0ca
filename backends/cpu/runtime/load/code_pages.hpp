#pragma once

#include <absl/status/statusor.h>

#include <cstddef>
#include <utility>

namespace hotforge::cpu::detail {

/// Whole pages for one object's code and constants. They are writable until `MakeExecutable`, and never both. They are
/// unmapped when this is destroyed. One thread may use it at a time.
class CodePages {
 public:
  CodePages() = default;
  CodePages(CodePages&& other) noexcept : data_(std::exchange(other.data_, nullptr)), size_(other.size_) {}
  CodePages& operator=(CodePages other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~CodePages();

  static absl::StatusOr<CodePages> Map(std::size_t bytes);

  /// Fails if this process is allowed no new executable memory at all. It is thread-safe.
  static absl::Status CheckAllowed();

  absl::Status MakeExecutable();

  [[nodiscard]] char* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  bool RemapFromFile();

  char* data_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace hotforge::cpu::detail
