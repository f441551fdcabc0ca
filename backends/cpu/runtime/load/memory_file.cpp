#include "memory_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

namespace hotforge::cpu::detail {

int CreateMemoryFile(std::span<const char> bytes) {
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < bytes.size()) {
    errno = EFBIG;  // The write would raise SIGXFSZ, which ends the process.
    return -1;
  }
  const int file = memfd_create("hotforge", MFD_CLOEXEC | MFD_ALLOW_SEALING);
  if (file < 0) return -1;
  errno = ENOMEM;  // A short write sets no error.
  const bool is_whole = std::cmp_equal(write(file, bytes.data(), bytes.size()), bytes.size()) &&
                        fcntl(file, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK) == 0;
  if (is_whole && file > STDERR_FILENO) return file;
  const int moved = is_whole ? fcntl(file, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1;
  const int cause = errno;
  close(file);
  errno = cause;
  return moved;
}

}  // namespace hotforge::cpu::detail
