#include "mapped_image.hpp"

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <span>

#include "arena.hpp"
#include "exchange/symbol_name.hpp"
#include "nongnu_unwinder.hpp"

namespace hotforge::cpu::detail {
namespace {

using Offsets = std::span<const std::uint64_t>;

bool AreWordsOf(std::string_view bytes, Offsets offsets) {
  return std::ranges::all_of(offsets, [bytes](std::uint64_t offset) {
    return offset < bytes.size() && bytes.size() - offset >= sizeof(std::uintptr_t);
  });
}

bool IsSound(const Image& image) {
  constexpr std::uint64_t kMostAlignment = std::uint64_t{1} << 32;  // This is LLVM's limit.
  const std::size_t size = image.bytes.size();
  // An empty constant may lie at the very end.
  return size > 0 && std::has_single_bit(image.alignment) && image.alignment <= kMostAlignment && image.text <= size &&
         AreWordsOf(image.bytes, image.own_addresses) && AreWordsOf(image.object, image.section_addresses) &&
         std::ranges::all_of(image.imports,
                             [&](const auto& import) { return AreWordsOf(image.bytes, import.words); }) &&
         std::ranges::all_of(image.exports, [size](const auto& exported) { return exported.second <= size; }) &&
         std::ranges::all_of(image.frames,
                             [size](Image::Frame frame) { return frame.record < size && frame.function < size; });
}

void AddToWords(char* bytes, Offsets offsets, const void* address) {
  for (const std::uint64_t offset : offsets) {
    std::uintptr_t word = 0;
    std::memcpy(&word, bytes + offset, sizeof word);
    word += reinterpret_cast<std::uintptr_t>(address);
    std::memcpy(bytes + offset, &word, sizeof word);
  }
}

absl::Status BindImports(const Image& image, Resolver resolve, MappedImage& mapped) {
  std::string undefined;
  for (const Image::Import& import : image.imports) {
    const void* address = resolve(import.name);
    if (address == nullptr && !import.may_be_absent) undefined += ", " + ReadableName(import.name);
    AddToWords(mapped.start, import.words, address);
    mapped.imports.emplace_back(import.name, address);
  }
  if (undefined.empty()) return absl::OkStatus();
  return absl::NotFoundError("undefined symbol " + undefined.substr(2) +
                             "; link it into the program, or name it in cpu::Options::imports");
}

absl::Status ListFrames(const Image& image, MappedImage& mapped) {
  std::vector<FrameRecord> frames;
  frames.reserve(image.frames.size());
  for (const Image::Frame& frame : image.frames)
    frames.push_back({mapped.start + frame.record, mapped.start + frame.function});
  if (mapped.pages.is_in_arena()) {
    ListInArena({mapped.pages.data(), mapped.pages.size()}, frames);
  } else if (frames.empty() || !NongnuUnwinderThrows()) {
    mapped.unlisted_frames = std::move(frames);
  } else {
    return absl::ResourceExhaustedError(
        "libunwind.so.8 could not pass an exception through the code, since the arena for such code is full or could "
        "not be made; allow memfd_create and /proc, or link libgcc_s ahead of libunwind");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<MappedImage> Map(const Image& image, Resolver resolve) {
  if (!IsSound(image)) return absl::DataLossError("the code's image is damaged");
  const bool needs_padding = std::cmp_greater(image.alignment, getpagesize());
  absl::StatusOr<CodePages> pages =
      CodePages::Map(image.bytes.size() + (needs_padding ? image.alignment : 0), image.frames.size());
  if (!pages.ok()) return pages.status();

  MappedImage mapped;
  mapped.pages = *std::move(pages);
  mapped.start = mapped.pages.data() + (-reinterpret_cast<std::uintptr_t>(mapped.pages.data()) & (image.alignment - 1));
  image.bytes.copy(mapped.start, image.bytes.size());
  AddToWords(mapped.start, image.own_addresses, mapped.start);
  absl::Status status = BindImports(image, resolve, mapped);
  if (status.ok()) status = mapped.pages.MakeExecutable();
  if (status.ok()) status = ListFrames(image, mapped);
  if (!status.ok()) return status;

  mapped.object = image.object;
  AddToWords(mapped.object.data(), image.section_addresses, mapped.start);
  return mapped;
}

}  // namespace hotforge::cpu::detail
