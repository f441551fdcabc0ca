#include "perf.hpp"

#include <absl/strings/str_format.h>
#include <elf.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <concepts>
#include <cstdint>
#include <hotforge/detail/host/dynamic_loader.hpp>
#include <string>

namespace hotforge::cpu::detail {
namespace {

using std::uint32_t;
using std::uint64_t;

int OpenToAppend(const char* prefix, const char* suffix) {
  const std::string path = prefix + std::to_string(getpid()) + suffix;
  return open(path.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);
}

void WriteAndClose(int file, const std::string& bytes) {
  [[maybe_unused]] const ssize_t written = write(file, bytes.data(), bytes.size());
  flock(file, LOCK_UN);  // A mapping would keep the file open, and so keep any lock.
  close(file);
}

std::string Packed(std::unsigned_integral auto... numbers) {
  std::string bytes;
  (bytes.append(reinterpret_cast<const char*>(&numbers), sizeof numbers), ...);
  return bytes;
}

/// This is the clock that `perf record -k mono` uses.
uint64_t Now() { return static_cast<uint64_t>(std::chrono::steady_clock::now().time_since_epoch().count()); }

// The layouts below are those of Linux's tools/perf/Documentation/jitdump-specification.txt.

enum class RecordKind : std::uint8_t { kCode = 0, kLines = 2 };

std::string Record(RecordKind kind, const std::string& body) {
  constexpr std::size_t kHeaderBytes = 16;
  return Packed(static_cast<uint32_t>(kind), static_cast<uint32_t>(kHeaderBytes + body.size()), Now()) + body;
}

std::string FileHeader() {
  constexpr uint32_t kMagic = 0x4A695444;
  constexpr uint32_t kVersion = 1;
  constexpr uint32_t kBytes = 40;
  const uint32_t machine = reinterpret_cast<const Elf64_Ehdr&>(hotforge::detail::kOwnElfHeader).e_machine;
  return Packed(kMagic, kVersion, kBytes, machine, uint32_t{0}, static_cast<uint32_t>(getpid()), Now(), uint64_t{0});
}

}  // namespace

void NameForPerf(std::span<const char> code, std::string_view name) {
  const int file = OpenToAppend("/tmp/perf-", ".map");
  if (file < 0) return;
  WriteAndClose(file, absl::StrFormat("%x %x %s\n", reinterpret_cast<std::uintptr_t>(code.data()), code.size(),
                                      std::string(name)));
}

void DumpForPerf(const char* text, std::span<const SourceLine> lines, std::string_view name) {
  const int file = lines.empty() ? -1 : OpenToAppend("/tmp/jit-", ".dump");
  if (file < 0) return;
  flock(file, LOCK_EX);  // Only the first writer may add the header.
  std::string bytes = lseek(file, 0, SEEK_END) == 0 ? FileHeader() : "";
  // perf learns of the file by seeing it mapped as code.
  static std::atomic<pid_t> mapped_by{0};
  // NOLINTNEXTLINE(bugprone-unused-return-value): perf only has to see the call.
  if (mapped_by.exchange(getpid()) != getpid()) mmap(nullptr, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, file, 0);

  const auto address = reinterpret_cast<uint64_t>(text);
  const uint64_t size = lines.back().offset;
  std::string table = Packed(address, uint64_t{lines.size()});
  for (const SourceLine& line : lines)
    table += Packed(address + line.offset, line.line, uint32_t{0}) + line.file + '\0';
  bytes += Record(RecordKind::kLines, table);
  // The time serves as the number that tells this code from all other.
  bytes += Record(RecordKind::kCode, Packed(static_cast<uint32_t>(getpid()), static_cast<uint32_t>(gettid()), address,
                                            address, size, Now()) +
                                         std::string(name) + '\0' + std::string(text, size));
  WriteAndClose(file, bytes);
}

}  // namespace hotforge::cpu::detail
