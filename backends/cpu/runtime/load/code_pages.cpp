#include "code_pages.hpp"

#include <linux/membarrier.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <hotforge/detail/host/cancellation.hpp>
#include <string>
#include <system_error>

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
  if (data_ != nullptr) munmap(data_, size_);
}

absl::StatusOr<CodePages> CodePages::Map(std::size_t bytes) {
  const auto page = static_cast<std::size_t>(getpagesize());
  CodePages pages;
  pages.size_ = (bytes + page - 1) / page * page;
  void* mapped = mmap(nullptr, pages.size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return NoMemory();
  pages.data_ = static_cast<char*>(mapped);
  return pages;
}

absl::Status CodePages::CheckAllowed() {
  absl::StatusOr<CodePages> trial = Map(1);
  return trial.ok() ? trial->MakeExecutable() : trial.status();
}

absl::Status CodePages::MakeExecutable() {
  const bool worked = mprotect(data_, size_, PROT_READ | PROT_EXEC) == 0 || (errno != ENOMEM && RemapFromFile());
  const int cause = errno;
  if (worked) {
    PublishInstructions(data_, size_);
    return absl::OkStatus();
  }
  if (cause == ENOMEM || cause == EMFILE || cause == ENFILE) return NoMemory();
  return absl::PermissionDeniedError(
      "this process may not create executable memory (" + std::generic_category().message(cause) +
      "); allow it either mprotect with PROT_EXEC, or to map a memfd_create file with it");
}

/// A hardened process, as under `PR_SET_MDWE`, may not make writable memory executable, but may map a file that way.
bool CodePages::RemapFromFile() {
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < size_) {
    errno = EFBIG;  // The write would raise SIGXFSZ, which ends the process.
    return false;
  }
  const hotforge::detail::DeferCancellation defer;
  const int file = memfd_create("hotforge", MFD_CLOEXEC);
  if (file < 0) return false;
  errno = ENOMEM;  // A short write sets no error.
  const bool mapped = write(file, data_, size_) == static_cast<ssize_t>(size_) &&
                      mmap(data_, size_, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, file, 0) != MAP_FAILED;
  const int cause = errno;
  close(file);
  errno = cause;
  return mapped;
}

}  // namespace hotforge::cpu::detail
