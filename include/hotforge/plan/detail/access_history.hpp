#pragma once

#include <cstddef>
#include <cstdint>
#include <hotforge/plan/detail/pointees.hpp>
#include <iterator>
#include <map>
#include <optional>
#include <vector>

namespace hotforge::plan::detail {

/// Tracks which step last wrote each byte of one buffer, and which steps have read it since, to find the dependencies
/// between steps. The buffer is divided into pieces whose bytes all have the same history. Only the thread that builds
/// the plan uses it.
class AccessHistory {
 public:
  /// `initialized` says whether the buffer has contents before any step runs.
  ///
  /// `max_tracked` keeps the number of dependencies linear. A reader that covers more pieces than that is ordered as if
  /// it wrote them, and a step that splits a piece with more readers than that is ordered after them all. This may add
  /// needless dependencies, but never loses one.
  AccessHistory(bool initialized, std::ptrdiff_t max_tracked) : max_tracked_(max_tracked) {
    pieces_[0].written = initialized;
    pieces_.try_emplace(SIZE_MAX);
  }

  /// Records `use`, and adds to `earlier` the steps that `step` must follow. Returns false if it reads bytes that
  /// nothing has written. Call it for the steps in the order that they were declared.
  bool Record(std::size_t step, const Use& use, std::vector<std::size_t>& earlier) {
    if (use.begin == use.end) return true;
    const Piece first = SplitAndLimitReaders(use.begin, step, earlier);
    const Piece last = SplitAndLimitReaders(use.end, step, earlier);
    const bool replaces = use.writes || std::distance(first, last) > max_tracked_;
    bool written = true;
    for (Piece piece = first; piece != last; ++piece) {
      PieceState& history = piece->second;
      written = written && history.written;
      if (history.writer) earlier.push_back(*history.writer);
      if (replaces) {
        earlier.insert(earlier.end(), history.readers.begin(), history.readers.end());
      } else {
        history.readers.push_back(step);
      }
    }
    if (replaces) {
      pieces_.erase(std::next(first), last);
      first->second = {step, {}, true};
    }
    return written || !use.reads;
  }

  /// Records a read of a parameter that this buffer aliases. Every writer of those bytes must then follow `step`, even
  /// one that was declared earlier. Call it before any `Record`.
  void RecordEarlyRead(std::size_t step, const Use& use) {
    const Piece first = SplitAt(use.begin);
    const Piece last = SplitAt(use.end);
    for (Piece piece = first; piece != last; ++piece) piece->second.readers.push_back(step);
  }

 private:
  /// Holds the last writer of one piece, and its readers since that write.
  struct PieceState {
    std::optional<std::size_t> writer{};
    std::vector<std::size_t> readers{};
    bool written = false;
  };
  using Piece = std::map<std::size_t, PieceState>::iterator;

  Piece Containing(std::size_t offset) { return std::prev(pieces_.upper_bound(offset)); }
  /// Returns the piece that starts at `offset`, and splits one in two if there is none.
  Piece SplitAt(std::size_t offset) { return pieces_.try_emplace(offset, Containing(offset)->second).first; }

  /// Does the same, but avoids copying a long list of readers: `step` is ordered after them, and replaces them.
  Piece SplitAndLimitReaders(std::size_t offset, std::size_t step, std::vector<std::size_t>& earlier) {
    auto& [begin, history] = *Containing(offset);
    if (begin != offset && std::ssize(history.readers) > max_tracked_) {
      earlier.insert(earlier.end(), history.readers.begin(), history.readers.end());
      history.readers = {step};
    }
    return SplitAt(offset);
  }

  std::ptrdiff_t max_tracked_;
  std::map<std::size_t, PieceState> pieces_;  // The key is a piece's first byte.
};

}  // namespace hotforge::plan::detail
