#include "outlines.hpp"

#include <sys/mman.h>

#include <hotforge/detail/graph/outline.hpp>

namespace test::outlines {
namespace {

using hotforge::detail::LiveMemory;

bool Fits(const Outline& outline, StableArgument argument) {
  LiveMemory memory;
  return outline.Fits({&argument, 1}, memory);
}

TEST_CASE("an outline fits equal objects anywhere, whatever else they hold") {
  const Cell second{.operation = 2};
  const Outline outline = OutlineOf({.operation = 1, .next = &second});
  Cell tail{.operation = 2, .data = 5};
  Cell head{.operation = 1, .data = 6, .next = &tail};
  CHECK(Fits(outline, At(&head)));
  tail.operation = 3;
  CHECK_FALSE(Fits(outline, At(&head)));
  tail = {.operation = 2, .next = &head};
  CHECK_FALSE(Fits(outline, At(&head)));
  head.next = nullptr;
  CHECK_FALSE(Fits(outline, At(&head)));
  CHECK_FALSE(Fits(outline, At(nullptr)));
  CHECK_FALSE(Fits(Outline(), At(&head)));
}

TEST_CASE("pointers to one node must be the outline's distance apart") {
  Outline outline{{{}}, {}};
  Add(outline, FactKind::kNode, 0, 1);
  Add(outline, FactKind::kPointer, 0, std::uint64_t{1} << 32 | 4);
  Add(outline, FactKind::kPointer, 8, std::uint64_t{1} << 32 | static_cast<std::uint32_t>(-4));
  Add(outline, FactKind::kNode, 0, 1);
  Add(outline, FactKind::kNumber4, -4, 10);
  const std::array numbers{10, 11, 12, 13};
  std::array ends{&numbers[2], numbers.data()};
  CHECK(Fits(outline, At(&ends)));
  ends[0] = &numbers[3];
  CHECK_FALSE(Fits(outline, At(&ends)));
}

TEST_CASE("the root of a span is its pointer and its size") {
  Outline outline{{{}}, {}};
  Add(outline, FactKind::kNode, 0, 1);
  Add(outline, FactKind::kNumber8, 8, 3);
  CHECK(Fits(outline, {.size = 3, .is_span = true}));
  CHECK_FALSE(Fits(outline, {.size = 4, .is_span = true}));
}

TEST_CASE("a replay that meets memory which cannot be read finds nothing there, and goes on") {
  const auto size = static_cast<std::size_t>(getpagesize());
  auto* pages = static_cast<char*>(mmap(nullptr, 2 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  REQUIRE(mprotect(pages + size, size, PROT_NONE) == 0);
  LiveMemory memory;
  const std::uintptr_t end = At(pages + size).address;
  CHECK(memory.Read(end - 8, 8) == std::uint64_t{0});
  CHECK_FALSE(memory.Read(end - 7, 8));
  CHECK((memory.MayBePointer(end) && !memory.MayBePointer(end + 1) && !memory.MayBePointer(0)));

  const Cell second;
  const Outline outline = OutlineOf({.next = &second});
  const Cell wild{.next = reinterpret_cast<const Cell*>(pages + size)};
  LiveMemory later;
  std::string found;
  CHECK(outline.objects[0].Replay(At(&wild).root(), later, [&](std::size_t, std::optional<std::uint64_t> value) {
    return found += value ? 'y' : 'n', true;
  }));
  CHECK(found == "yyyyynnn");
  munmap(pages, 2 * size);
}

}  // namespace
}  // namespace test::outlines
