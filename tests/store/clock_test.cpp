#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <hotforge/store/directory.hpp>

#include "checks.hpp"

namespace {
/// How far this process's clock is ahead of the kernel's, which dates the files. A file server's client sees the same.
std::time_t clock_shift = 0;
}  // namespace

// This takes the place of the C library's function in the whole test program.
// NOLINTNEXTLINE(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
extern "C" int clock_gettime(clockid_t clock, timespec* time) noexcept {
  const auto result = static_cast<int>(syscall(SYS_clock_gettime, clock, time));
  if (result == 0 && clock == CLOCK_REALTIME) time->tv_sec += clock_shift;
  return result;
}

namespace test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using hotforge::ByteStore;
using hotforge::detail::File;
using hotforge::detail::FileTime;
using hotforge::detail::WriteLog;

std::string Key(int number) { return hotforge::detail::StoreKeyOf({{"n", std::to_string(number)}}); }

FileTime Now() { return std::chrono::system_clock::now(); }

void SetTime(const fs::path& file, std::time_t seconds) {
  const std::array<timespec, 2> times{{{seconds, 0}, {seconds, 0}}};
  Require(utimensat(AT_FDCWD, file.c_str(), times.data(), 0) == 0, "set a file's time");
}

/// Gives a test a store with room for 20 values, and the means to falsify its times.
struct DatedStore {
  void Put(int number) const { REQUIRE(bytes.Put(Key(number), std::string(1000, 'x')).ok()); }
  [[nodiscard]] fs::path PathOf(int number) const {
    return folder.path() / Key(number).substr(0, 2) / (Key(number) + ".hfr");
  }
  [[nodiscard]] int CountKept(int first, int last) const {
    int kept = 0;
    for (int number = first; number <= last; ++number) kept += fs::exists(PathOf(number)) ? 1 : 0;
    return kept;
  }
  /// Makes the file and the log say that the value was written when the clock read `seconds`.
  void PretendWrittenAt(int number, std::time_t seconds) const {
    SetTime(PathOf(number), seconds);
    WriteLog::Append(File(open(work.c_str(), O_RDONLY)), 0600, Key(number), FileTime(std::chrono::seconds(seconds)));
  }

  TemporaryDirectory folder;
  fs::path work = folder.path() / "hotforge-work";
  hotforge::DirectoryStore store{folder.path(), {.max_bytes = 20'500}};
  ByteStore& bytes = store.bytes();
  std::time_t now = std::time(nullptr);
};

TEST_CASE("new records outlive those dated in the future, with or without a log of their writes") {
  for (const std::time_t ahead : {std::time_t{60}, std::time_t{86'400}, std::time_t{12'000'000'000}}) {
    for (const bool logged : {true, false}) {
      const DatedStore dated;
      for (int i = 0; i < 19; ++i) dated.Put(i), SetTime(dated.PathOf(i), dated.now + ahead);
      if (!logged) fs::remove(dated.work / "writes");
      for (int i = 100; i < 115; ++i) dated.Put(i);
      CHECK(dated.CountKept(100, 114) == 15);
      CHECK(dated.CountKept(0, 18) <= 5);
    }
  }
}

TEST_CASE_FIXTURE(DatedStore, "when all times are equal, the last records written are kept, and the log stays short") {
  for (int i = 0; i < 100; ++i) Put(i), SetTime(PathOf(i), 1);
  CHECK(CountKept(82, 99) == 18);
  CHECK(CountKept(0, 79) == 0);
  CHECK(fs::file_size(work / "writes") < 25 * 40);
}

TEST_CASE_FIXTURE(DatedStore,
                  "records written after the clock was set back outlive earlier ones, once it catches up too") {
  for (int i = 0; i < 10; ++i) Put(i), PretendWrittenAt(i, now - 100 + i);
  for (int i = 10; i < 19; ++i) Put(i), PretendWrittenAt(i, now - 3600 + i);
  REQUIRE(bytes.Get(Key(0), ByteStore::Access::kUse).ok());
  for (int i = 19; i < 26; ++i) Put(i);
  CHECK(CountKept(10, 25) == 16);
  CHECK(CountKept(0, 0) == 1);
  CHECK(CountKept(1, 9) <= 3);
}

TEST_CASE_FIXTURE(DatedStore, "a damaged log costs no write") {
  for (int i = 0; i < 19; ++i) Put(i), SetTime(PathOf(i), now - 100 + i);
  WriteFile(work / "writes", "\n-5 " + Key(18).substr(0, 16) + "\n99999999999999999999999 x\n\n \n\xff\n17");
  for (int i = 19; i < 25; ++i) Put(i);
  CHECK(CountKept(7, 24) == 18);
}

TEST_CASE_FIXTURE(DatedStore, "a leftover dated in the future is removed, and a write in progress is not") {
  Put(0);
  const fs::path leftover = work / (Key(1) + ".1.tmp");
  const fs::path in_progress = work / (Key(1) + ".2.tmp");
  for (const fs::path& file : {leftover, in_progress}) WriteFile(file, "");
  SetTime(leftover, now + 86'400);
  CHECK_OK(hotforge::DirectoryStore(folder.path()).bytes().Put(Key(2), ""));
  CHECK_FALSE(fs::exists(leftover));
  CHECK(fs::exists(in_progress));
}

TEST_CASE_FIXTURE(DatedStore, "a listing dates a new record now, and the same each time") {
  Put(0);
  const FileTime listed = bytes.List().value().at(0).last_used;
  CHECK((listed <= Now() && listed > Now() - 1min));
  CHECK((bytes.List().value().at(0).last_used == listed));
}

TEST_CASE("a file server whose clock differs from ours loses no new record and no write in progress") {
  for (const std::time_t shift : {-86'400, -1, 86'400}) {
    const DatedStore dated;
    const FileTime true_now = Now();
    clock_shift = shift;
    const absl::Cleanup restore = [] { clock_shift = 0; };
    REQUIRE((std::chrono::abs(Now() - true_now - std::chrono::seconds(shift)) < 1min));
    for (int i = 0; i < 19; ++i) dated.Put(i), SetTime(dated.PathOf(i), dated.now + (i % 2 == 0 ? 3600 : -3600));
    const fs::path in_progress = dated.work / (Key(0) + ".1.tmp");
    WriteFile(in_progress, "");
    for (int i = 100; i < 115; ++i) dated.Put(i);
    CHECK(dated.CountKept(100, 114) == 15);
    CHECK(fs::exists(in_progress));
    const ByteStore::Item newest = dated.bytes.List().value().at(0);
    CHECK(newest.key == Key(114));
    CHECK((newest.last_used <= Now() && newest.last_used > Now() - 1min));
  }
}

}  // namespace
}  // namespace test
