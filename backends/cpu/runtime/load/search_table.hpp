#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "unwinders.hpp"

namespace hotforge::cpu::detail {

/// The first bytes of a SearchTable, as the Linux Standard Base lays them out: an `.eh_frame` section that describes no
/// code, and the header of an `.eh_frame_hdr` section.
struct alignas(std::uint64_t) SearchTableHead {
  std::array<std::uint8_t, 16> common_record{12, 0, 0, 0, 0, 0, 0, 0, /*version*/ 1, 0, /*alignments*/ 1, 1};
  std::array<std::uint32_t, 6> empty_record{/*length*/ 20, /*back to the common record*/ 20};
  std::uint32_t end_of_records = 0;

  std::uint8_t version = 1;
  // `records` counts from itself, `count` is unsigned, and the slots count from `version`. All have 4 bytes.
  std::array<std::uint8_t, 3> encodings{0x1B, 0x03, 0x3B};
  std::int32_t records = -48;
  std::uint32_t count = 0;
};

/// A view of the sorted table in which an unwinder looks up an address, to find the record of its function.
///
/// Unwinders read it with no lock, so no entry can ever move. Each page of code therefore has a fixed number of slots,
/// and a run of pages puts only its own addresses in its slots. A search for an address outside the run then takes the
/// same turns whatever those slots hold, and no search is for an address in a run that is being loaded or unloaded.
///
///     pages  | f   g                  | free            | h
///     slots  | start  f  g  g  g ...  | start start ... | start  h  h ...
///
/// `start` is a page's own address, with a record that describes nothing. It keeps a search from ending on a record of
/// the run before, which may be unmapped at any time.
///
/// Threads may use it at once, each for its own runs. It is lock-free.
class SearchTable {
 public:
  static constexpr std::size_t kSlotsPerPage = 8;
  static constexpr std::size_t kBytesPerPage = kSlotsPerPage * sizeof(std::uint64_t);

  /// The slots follow `head`. They start out as read-only zeros. The pages start at `code`, within 2 GiB after them.
  SearchTable(SearchTableHead& head, const char* code) : head_(head), code_(code) {}

  /// Returns the fewest pages that have slots for so many functions.
  static std::size_t PagesFor(std::size_t functions) { return functions / kSlotsPerPage + 1; }

  /// Makes the table reach to the end of the run. It fails if there is no memory.
  [[nodiscard]] bool Cover(std::span<const char> run) const;

  /// Replaces what is listed for a run that is covered. The functions must lie in it, and must not be running.
  void List(std::span<const char> run, std::span<const FrameRecord> frames) const;

 private:
  [[nodiscard]] std::span<std::uint64_t> SlotsOf(std::span<const char> run) const;
  [[nodiscard]] std::uint64_t SlotFor(const void* function, const void* record) const;

  SearchTableHead& head_;
  const char* code_;
};

}  // namespace hotforge::cpu::detail
