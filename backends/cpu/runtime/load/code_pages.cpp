#include "code_pages.hpp"

#include <linux/membarrier.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <hotforge/detail/host/cancellation.hpp>
#include <string>
#include <system_error>

#include "arena.hpp"
#include "memory_file.hpp"

namespace hotforge::cpu::detail {
namespace {

absl::Status NoMemory() { return absl::ResourceExhaustedError("there is no memory, or no mapping, left for the code"); }

/// Makes every core fetch these bytes anew. Arm's cores may still hold instructions from code that was unloaded from
/// the same address, and clearing the caches empties only the caller's pipeline.
void PublishInstructions(char* start, std::size_t bytes) {
  __builtin___clear_cache(start, start + bytes);
#ifdef __aarch64__
  // Where the call is not allowed, a core is left to catch up at its next interrupt.
  if (syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE, 0, 0) == 0) {
    syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE, 0, 0);
  }
#endif
}

}  // namespace

CodePages::~CodePages() {
  if (is_in_arena_) {
    ReturnToArena(pages_);
  } else if (!pages_.empty()) {
    munmap(data(), size());
  }
}

absl::StatusOr<CodePages> CodePages::Map(std::size_t bytes, std::size_t frames) {
  CodePages made;
  if (frames > 0) made.pages_ = TakeFromArena(bytes, frames);
  made.is_in_arena_ = !made.pages_.empty();
  if (made.is_in_arena_) return made;

  const auto page = static_cast<std::size_t>(getpagesize());
  const std::size_t size = (bytes + page - 1) / page * page;
  void* mapped = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return NoMemory();
  made.pages_ = {static_cast<char*>(mapped), size};
  return made;
}

absl::Status CodePages::CheckAllowed() {
  absl::StatusOr<CodePages> trial = Map(1, 0);
  return trial.ok() ? trial->MakeExecutable() : trial.status();
}

absl::Status CodePages::MakeExecutable() const {
  const bool worked = mprotect(data(), size(), PROT_READ | PROT_EXEC) == 0 || (errno != ENOMEM && RemapFromFile());
  const int cause = errno;
  if (worked) {
    PublishInstructions(data(), size());
    return absl::OkStatus();
  }
  if (cause == ENOMEM || cause == EMFILE || cause == ENFILE) return NoMemory();
  return absl::PermissionDeniedError(
      "this process may not create executable memory (" + std::generic_category().message(cause) +
      "); allow it either mprotect with PROT_EXEC, or to map a memfd_create file with it");
}

/// A hardened process, as under `PR_SET_MDWE`, may not make writable memory executable, but may map a file that way.
bool CodePages::RemapFromFile() const {
  const hotforge::detail::DeferCancellation defer;
  const int file = CreateMemoryFile(pages_);
  if (file < 0) return false;
  const bool mapped = mmap(data(), size(), PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, file, 0) != MAP_FAILED;
  const int cause = errno;
  close(file);
  errno = cause;
  return mapped;
}

}  // namespace hotforge::cpu::detail
