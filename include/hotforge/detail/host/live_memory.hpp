#pragma once

#include <cstdint>
#include <cstring>
#include <functional>
#include <hotforge/detail/host/memory_reader.hpp>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>

namespace hotforge::detail {

/// Reads numbers at any address of a process, and never faults. It keeps each page as it first saw it. One thread may
/// use it at a time.
class LiveMemory {
 public:
  /// Does what `MemoryReader::ReadPage` does.
  using Fetch = std::function<std::string(std::uintptr_t page)>;

  /// Reads this process.
  LiveMemory()
      : fetch_([reader = std::make_shared<MemoryReader>()](std::uintptr_t page) { return reader->ReadPage(page); }) {}
  explicit LiveMemory(Fetch fetch) : fetch_(std::move(fetch)) {}

  /// Returns the number in up to 8 bytes, or nothing if they cannot be read.
  std::optional<std::uint64_t> Read(std::uintptr_t address, std::size_t size) {
    std::uint64_t number = 0;
    for (std::size_t done = 0; done < size;) {
      const std::size_t offset = (address + done) % kPage;
      const std::string& page = PageAt(address + done - offset);
      if (page.size() != kPage) return std::nullopt;
      done += page.copy(reinterpret_cast<char*>(&number) + done, size - done, offset);
    }
    return number;
  }

  /// The address just past an array may be on a page that cannot be read, and still counts.
  bool MayBePointer(std::uintptr_t address) { return Read(address, 1) || Read(address - 1, 1); }

 private:
  static constexpr std::size_t kPage = MemoryReader::kMostBytes;
  static constexpr std::uintptr_t kLowestAddress = 1 << 16;

  const std::string& PageAt(std::uintptr_t start) {
    const auto [listed, added] = pages_.try_emplace(start);
    if (added && start >= kLowestAddress) listed->second = fetch_(start);
    return listed->second;
  }

  Fetch fetch_;
  std::map<std::uintptr_t, std::string> pages_;
};

}  // namespace hotforge::detail
