#include "page_bitmap.hpp"

namespace hotforge::cpu::detail {
namespace {

std::uint64_t BitOfPage(std::size_t page) { return std::uint64_t{1} << page % PageBitmap::kPagesPerWord; }

}  // namespace

std::optional<std::size_t> PageBitmap::Take(std::size_t count) const {
  const auto take = [this](std::size_t page) {
    return (words_[page / kPagesPerWord].fetch_or(BitOfPage(page)) & BitOfPage(page)) == 0;
  };
  while (const std::optional<std::size_t> first = FindFreeRun(count)) {
    std::size_t taken = 0;
    while (taken < count && take(*first + taken)) ++taken;
    if (taken == count) return first;
    Free(*first, taken);  // Another thread has taken part of the run.
  }
  return std::nullopt;
}

void PageBitmap::Free(std::size_t first, std::size_t count) const {
  for (std::size_t page = first; page < first + count; ++page) words_[page / kPagesPerWord].fetch_and(~BitOfPage(page));
}

std::optional<std::size_t> PageBitmap::FindFreeRun(std::size_t count) const {
  std::size_t first = 0;
  for (std::size_t page = 0; page < words_.size() * kPagesPerWord;) {
    const std::uint64_t word = words_[page / kPagesPerWord].load();
    if (word == UINT64_MAX) {
      first = page = (page / kPagesPerWord + 1) * kPagesPerWord;
    } else if ((word & BitOfPage(page)) != 0) {
      first = ++page;
    } else if (++page - first == count) {
      return first;
    }
  }
  return std::nullopt;
}

}  // namespace hotforge::cpu::detail
