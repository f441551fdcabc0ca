#include "arena.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <hotforge/detail/base/never_freed.hpp>
#include <memory>
#include <optional>

#include "arena_object.hpp"

namespace hotforge::cpu::detail {
namespace {

std::atomic<const ArenaObject*> the_arena{nullptr};

}  // namespace

void OpenArena() {
  if (the_arena.load() != nullptr) return;
  const std::optional<ArenaObject> object = OpenArenaObject();
  if (!object) return;
  auto made = std::make_unique<const ArenaObject>(*object);
  const ArenaObject* none = nullptr;
  if (the_arena.compare_exchange_strong(none, made.get())) hotforge::detail::NeverFreed(made.release());
}

std::span<char> TakeFromArena(std::size_t bytes, std::size_t functions) {
  const ArenaObject* arena = the_arena.load();
  if (arena == nullptr) return {};
  const auto page = static_cast<std::size_t>(getpagesize());
  const std::size_t count = std::max((bytes + page - 1) / page, SearchTable::PagesFor(functions));
  const std::optional<std::size_t> first = arena->taken.Take(count);
  if (!first) return {};
  const std::span<char> run = arena->pages.subspan(*first * page, count * page);
  madvise(run.data(), run.size(), MADV_DODUMP);
  // A failed `mmap` could leave a gap, which the kernel might then give to the host.
  if (arena->table.Cover(run) && mprotect(run.data(), run.size(), PROT_READ | PROT_WRITE) == 0) return run;
  arena->taken.Free(*first, count);
  return {};
}

void ListInArena(std::span<char> run, std::span<const FrameRecord> frames) {
  the_arena.load()->table.List(run, frames);
}

void ReturnToArena(std::span<char> run) {
  const ArenaObject& arena = *the_arena.load();
  arena.table.List(run, {});
  // It fails only at the limit on mappings. The pages then keep their memory until they are used again.
  // NOLINTNEXTLINE(bugprone-unused-return-value)
  mmap(run.data(), run.size(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
  const auto page = static_cast<std::size_t>(getpagesize());
  arena.taken.Free(static_cast<std::size_t>(run.data() - arena.pages.data()) / page, run.size() / page);
}

}  // namespace hotforge::cpu::detail
