#pragma once

#include <cstdint>
#include <cstring>
#include <deque>
#include <functional>
#include <hotforge/detail/host/memory_reader.hpp>
#include <map>
#include <memory>
#include <optional>
#include <set>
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
  LiveMemory() = default;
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

  /// Returns the bytes of the page that starts there, or none.
  const std::string& PageAt(std::uintptr_t start) {
    const auto [listed, added] = pages_.try_emplace(start);
    if (added && start >= kLowestAddress) listed->second = fetch_ ? fetch_(start) : ReadOwnPage(start);
    return listed->second;
  }

  /// Reads the pages that a root seems to lead to, as a conservative collector would, up to a limit. They can then be
  /// read as they were, even once the objects there have been freed.
  void ReadAhead(std::uintptr_t root) {
    constexpr std::size_t kChunk = 256;
    constexpr std::size_t kChunksOfAnObject = 4;
    constexpr std::size_t kMostChunks = 1024;
    constexpr std::size_t kMostPages = 256;
    std::set<std::uintptr_t> seen;
    std::deque<std::uintptr_t> chunks;
    const auto add = [&](std::uintptr_t pointer) {
      if (pointer < kLowestAddress || pointer >> kAddressBits != 0) return;
      for (std::size_t i = 0; i < kChunksOfAnObject && seen.size() < kMostChunks; ++i) {
        if (seen.insert(pointer / kChunk + i).second) chunks.push_back((pointer / kChunk + i) * kChunk);
      }
    };
    for (add(root); !chunks.empty() && pages_.size() < kMostPages; chunks.pop_front()) {
      for (std::size_t done = 0; done < kChunk; done += sizeof root)
        add(Read(chunks.front() + done, sizeof root).value_or(0));
    }
    // This object may now wait for long, and meanwhile the host may fork, or close every descriptor.
    reader_.reset();
  }

 private:
  static constexpr std::size_t kPage = MemoryReader::kMostBytes;
  static constexpr std::uintptr_t kLowestAddress = 1 << 16;
  static constexpr int kAddressBits = 48;

  std::string ReadOwnPage(std::uintptr_t start) {
    if (!reader_) reader_ = std::make_unique<const MemoryReader>();
    return reader_->ReadPage(start);
  }

  Fetch fetch_;  // It is empty for this process.
  std::unique_ptr<const MemoryReader> reader_;
  std::map<std::uintptr_t, std::string> pages_;
};

}  // namespace hotforge::detail
