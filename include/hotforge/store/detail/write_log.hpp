#pragma once

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstddef>
#include <hotforge/store/byte_store.hpp>
#include <hotforge/store/detail/file.hpp>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

namespace hotforge::detail {

/// The order in which a directory store's values were written. File times cannot tell it: they tie, and clocks are
/// set back. So each write appends a line to a file, with the time that the value's file got and the start of its key:
///
///     1766735480123456789 3645b16f3a895644
///
/// The log is only advice. A value whose line is missing or torn is judged by its file time alone. An object is a
/// snapshot of the file, for one thread; any number of threads and processes may append to the file at once.
class WriteLog {
 public:
  static constexpr const char* kFileName = "writes";

  /// Notes that `key` has just been written, and that its file got the time `written`.
  static void Append(const File& work, mode_t mode, const std::string& key, FileTime written) {
    const File file = work.Open(kFileName, O_WRONLY | O_CREAT | O_APPEND, mode);
    static_cast<void>(file && file.Write(Line(key, written)));
  }

  /// Reads the log in the folder `work`, which may be closed. A log that cannot be read counts as empty.
  explicit WriteLog(const File& work) {
    const std::string text = ReadEnd(work);
    for (std::string_view rest = text; !rest.empty();) {
      const std::string_view line = rest.substr(0, rest.find('\n'));
      rest.remove_prefix(std::min(line.size() + 1, rest.size()));
      std::chrono::nanoseconds::rep time = -1;
      const char* const begin = line.data();
      const char* const end = begin + line.size();
      const std::string_view key(std::from_chars(begin, end, time).ptr, end);
      if (time < 0 || key.size() != 1 + kKeyDigits) continue;
      writes_[std::string(key.substr(1))] = {text.size() - rest.size(), FileTime(std::chrono::nanoseconds(time))};
    }
  }

  /// Sorts `items` with the last written first, and corrects their file times so that they agree with that order.
  /// `now` must come from the clock that dates the files. Only an item that is not in the log can be left after `now`.
  void Correct(std::vector<ByteStore::Item>& items, FileTime now) const {
    FileTime latest_possible = now;
    std::vector<ByteStore::Item> sorted;
    sorted.reserve(items.size());
    for (const auto& [write, index] : LastWrittenFirst(items)) {
      ByteStore::Item& item = sorted.emplace_back(std::move(items[index]));
      if (write.position == 0) continue;
      // No write happened after a later one, whatever the clock said at the time.
      latest_possible = std::min(latest_possible, write.time);
      const bool used_since = item.last_used != write.time && item.last_used <= now;
      if (!used_since) item.last_used = latest_possible;
    }
    items = std::move(sorted);
  }

  /// Returns the text of a log that has only the lines for `items`.
  [[nodiscard]] std::string TextFor(const std::vector<ByteStore::Item>& items) const {
    const auto order = LastWrittenFirst(items);
    std::string text;
    for (auto entry = order.rbegin(); entry != order.rend(); ++entry) {
      if (entry->first.position != 0) text += Line(items[entry->second].key, entry->first.time);
    }
    return text;
  }

 private:
  static constexpr std::size_t kKeyDigits = 16;
  static constexpr off_t kMostBytesRead = off_t{64} << 20;

  /// A key's last line in the log. Later lines have higher positions, and 0 means that there is none.
  struct Write {
    std::size_t position = 0;
    FileTime time{};
  };

  // The newline comes first, so that a torn line does not run into the next one.
  static std::string Line(const std::string& key, FileTime written) {
    const std::chrono::nanoseconds time = written.time_since_epoch();
    return std::string("\n").append(std::to_string(time.count())).append(" ").append(key, 0, kKeyDigits);
  }

  /// Returns the file's last whole lines, up to `kMostBytesRead`.
  static std::string ReadEnd(const File& work) {
    const File file = work ? work.Open(kFileName, O_RDONLY) : File();
    struct stat info{};
    if (!file || fstat(file.get(), &info) != 0 || !S_ISREG(info.st_mode)) return {};
    const off_t size = std::min(info.st_size, kMostBytesRead);
    std::string text(static_cast<std::size_t>(size), '\0');
    if (lseek(file.get(), info.st_size - size, SEEK_SET) < 0 || !file.Read(text)) return {};
    text.erase(0, text.find('\n'));
    return text;
  }

  /// Pairs each item's write with the item's index.
  [[nodiscard]] std::vector<std::pair<Write, std::size_t>> LastWrittenFirst(
      const std::vector<ByteStore::Item>& items) const {
    std::vector<std::pair<Write, std::size_t>> order;
    order.reserve(items.size());
    for (const ByteStore::Item& item : items) {
      const auto found = writes_.find(item.key.substr(0, kKeyDigits));
      order.emplace_back(found != writes_.end() ? found->second : Write(), order.size());
    }
    std::sort(order.begin(), order.end(),
              [](const auto& a, const auto& b) { return a.first.position > b.first.position; });
    return order;
  }

  std::unordered_map<std::string, Write> writes_;
};

}  // namespace hotforge::detail
