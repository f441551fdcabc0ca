#pragma once

#include <absl/status/statusor.h>

#include <cstddef>
#include <span>
#include <utility>

namespace hotforge::cpu::detail {

/// Whole pages for one object's code and constants. They are writable until `MakeExecutable`, and never both. They are
/// unmapped when this is destroyed. One thread may use it at a time.
class CodePages {
 public:
  CodePages() = default;
  CodePages(CodePages&& other) noexcept { swap(other); }
  CodePages& operator=(CodePages other) noexcept {
    swap(other);
    return *this;
  }
  ~CodePages();

  /// `frames` is the number of functions that have unwind records. If there are any, the pages come from the arena
  /// where that is possible.
  static absl::StatusOr<CodePages> Map(std::size_t bytes, std::size_t frames);

  /// Fails if this process is allowed no new executable memory at all. It is thread-safe.
  static absl::Status CheckAllowed();

  [[nodiscard]] absl::Status MakeExecutable() const;

  [[nodiscard]] char* data() const { return pages_.data(); }
  [[nodiscard]] std::size_t size() const { return pages_.size(); }
  [[nodiscard]] bool is_in_arena() const { return is_in_arena_; }

 private:
  void swap(CodePages& other) noexcept {
    std::swap(pages_, other.pages_);
    std::swap(is_in_arena_, other.is_in_arena_);
  }
  [[nodiscard]] bool RemapFromFile() const;

  std::span<char> pages_;
  bool is_in_arena_ = false;
};

}  // namespace hotforge::cpu::detail
