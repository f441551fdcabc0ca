#include <grp.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <hotforge/testing/store_laws.hpp>
#include <random>
#include <thread>

#include "store_support.hpp"

namespace test {
namespace {

using hotforge::DirectoryOptions;
using hotforge::DirectoryStore;
using Access = hotforge::ByteStore::Access;

std::string KeyNumber(std::size_t i) { return hotforge::detail::StoreKeyOf({{"n", std::to_string(i)}}); }

/// Gives a test the path of a store that does not exist yet, and removes it afterwards.
struct Folder {
  [[nodiscard]] std::shared_ptr<DirectoryStore> Open(DirectoryOptions options = {}) const {
    return std::make_shared<DirectoryStore>(path, std::move(options));
  }

  TemporaryDirectory parent;
  fs::path path = parent.path() / "deep er" / "store";
};

/// Root may write anywhere, so these tests act as somebody else when they can.
bool BecomeUser(uid_t user) { return setgroups(0, nullptr) == 0 && setgid(50'000) == 0 && setuid(user) == 0; }

TEST_CASE_FIXTURE(Folder, "a directory keeps the store laws, and is private") {
  CHECK_OK(hotforge::testing::CheckStoreLaws(Open()->bytes()));
  CHECK(fs::status(path).permissions() == fs::perms::owner_all);
  CHECK_SAYS(Open()->bytes().Put("../outside", ""), "64 hexadecimal digits");
}

TEST_CASE_FIXTURE(Folder, "eight processes compile each key once, and leave no temporary file") {
  CHECK(CompilesOfEightProcesses([&] { return Open(); }) == 50);
  CHECK(FilesIn(path, ".tmp").size() + FilesIn(path, ".lock").size() == 0);
}

TEST_CASE_FIXTURE(Folder, "a lock's holder that is killed or stopped holds up only its own key, and only so long") {
  const DirectoryOptions impatient{.records = {.lock_timeout = 50ms}};
  const pid_t killed = SignalDuringCompile(Open(), SIGKILL);
  CHECK(ExitCodeOf(killed) == -SIGKILL);
  const Run after_kill(Open(impatient));
  CHECK(after_kill.CompilesFor(1, 1) == 1);
  CHECK(after_kill.warnings->Get().empty());

  fs::remove_all(path);
  const pid_t stopped = SignalDuringCompile(Open(), SIGSTOP);
  const Run after_stop(Open(impatient));
  CHECK(after_stop.CompilesFor(2, 300) == 299);
  CHECK(after_stop.warnings->Get().empty());
  CHECK(after_stop.CompilesFor(1, 1) == 300);
  CHECK_SAYS(after_stop.warnings->Get().at(0), "lock_timeout");
  kill(stopped, SIGCONT);
  CHECK(ExitCodeOf(stopped) == 1);
}

TEST_CASE_FIXTURE(Folder, "200 kills of a writer leave only whole records") {
  const auto store = Open({.max_bytes = 1 << 20});
  const auto record_for = [](std::size_t key, std::size_t length) {
    return hotforge::Record{{{"n", std::to_string(key)}}, std::string(length, static_cast<char>('a' + key))};
  };
  std::mt19937 random(1);
  int found = 0;
  for (int round = 0; round < 200; ++round) {
    const pid_t writer = Spawn([&] {
      for (;;) store->Put(record_for(random() % 8, 1 + random() % 300'000)).IgnoreError();
      return 0;
    });
    usleep(500 + static_cast<unsigned>(random() % 4000));
    kill(writer, SIGKILL);
    REQUIRE(ExitCodeOf(writer) == -SIGKILL);
    for (std::size_t key = 0; key < 8; ++key) {
      const auto [record, errors] = store->Get(record_for(key, 0).identity);
      REQUIRE(errors.empty());
      REQUIRE((!record || record == record_for(key, record->artifact.size())));
      found += record ? 1 : 0;
    }
  }
  CHECK(found > 0);
}

TEST_CASE_FIXTURE(Folder, "whichever file operation fails, and however, the call succeeds and a counter rises") {
  std::vector<long> calls{SYS_openat,     SYS_mkdirat,  SYS_read,       SYS_write,     SYS_close,
                          SYS_renameat,   SYS_flock,    SYS_newfstatat, SYS_ftruncate, SYS_lseek,
                          SYS_getdents64, SYS_unlinkat, SYS_utimensat};
#ifdef SYS_mkdir
  calls.push_back(SYS_mkdir);
#endif
  for (const long call : calls) {
    for (const int error : {ENOSPC, EBUSY, ESTALE, ENOENT}) {
      CAPTURE(call);
      CAPTURE(error);
      fs::remove_all(path);
      // Reading needs a record to read; everything else is reached from nothing.
      if (call == SYS_read || call == SYS_utimensat) REQUIRE(Run(Open()).CompilesFor(1, 1) == 1);
      const int errors = ExitCodeOf(Spawn([&] {
        const Run run(Open());
        if (!FailSystemCall(call, error) || run.CompilesFor(1, 2) < 0) return 100;
        return static_cast<int>(run.cache.Stats().store_errors);
      }));
      // The last is how a directory that was just removed ends its listing.
      const bool harmless =
          call == SYS_unlinkat || call == SYS_utimensat || (call == SYS_getdents64 && error == ENOENT);
      CHECK((errors >= (harmless ? 0 : 1) && errors < 100));
      CHECK(Run(Open()).CompilesFor(1, 2) >= 0);
    }
  }
}

TEST_CASE_FIXTURE(Folder, "a listing fails if it cannot examine one of the files") {
  REQUIRE(Open()->bytes().Put(KeyNumber(0), "value").ok());
  const ChildResult child = InChild([&] {
    // The C library's fstat may be the same system call, so the filter looks at the flags too.
    std::array<sock_filter, 6> filter{{{BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, nr)},
                                       {BPF_JMP | BPF_JEQ | BPF_K, 0, 3, SYS_newfstatat},
                                       {BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, args[3])},
                                       {BPF_JMP | BPF_JEQ | BPF_K, 0, 1, AT_SYMLINK_NOFOLLOW},
                                       {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ERRNO | EIO},
                                       {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW}}};
    const sock_fprog program{filter.size(), filter.data()};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0)
      return 1;
    return std::fputs(Open()->bytes().List().status().ToString().c_str(), stderr);
  });
  CHECK_SAYS(child.output, "cannot list it: Input/output error");
}

TEST_CASE_FIXTURE(Folder, "the default directory follows the XDG rules, and without one there is one warning") {
  const ChildResult child = InChild([] {
    const auto with = [](const char* name, const char* value) {
      setenv(name, value, 1);
      std::fprintf(stderr, "%s;", DirectoryStore::DefaultDirectory().c_str());
    };
    clearenv();
    const Run homeless(std::make_shared<DirectoryStore>());
    const bool fine = homeless.CompilesFor(1, 3) == 3 && homeless.warnings->Get().size() == 1;
    with("HOME", "/h");
    with("XDG_CACHE_HOME", "relative");
    with("XDG_CACHE_HOME", "/x");
    with("HOTFORGE_CACHE_DIR", "");
    with("HOTFORGE_CACHE_DIR", "/d");
    return fine ? 0 : 1;
  });
  CHECK(child.exit_code == 0);
  CHECK(child.output == "/h/.cache/hotforge;/h/.cache/hotforge;/x/hotforge;/x/hotforge;/d;");
}

TEST_CASE_FIXTURE(Folder, "a path that is a file costs one warning that names it") {
  fs::create_directories(path.parent_path());
  WriteFile(path, "mine");
  const Run run(Open());
  CHECK(run.CompilesFor(1, 3) == 3);
  REQUIRE(run.warnings->Get().size() == 1);
  CHECK_SAYS(run.warnings->Get()[0], path.string());
  CHECK(ReadFile(path) == "mine");
}

TEST_CASE_FIXTURE(Folder, "a filled store that cannot be written still hits") {
  REQUIRE(Run(Open()).CompilesFor(1, 2) == 2);
  const auto chmod_all = [&](const char* mode) {
    // NOLINTNEXTLINE(bugprone-command-processor)
    return std::system(("chmod -R " + (mode + (' ' + parent.path().string()))).c_str());
  };
  REQUIRE(chmod_all("a=rX") == 0);
  for (const bool declared : {false, true}) {
    const ChildResult child = InChild([&] {
      if (geteuid() == 0 && !BecomeUser(50'001)) return 2;
      const Run run(Open({.records = {.read_only = declared}}));
      return run.CompilesFor(1, 5) == 3 && run.warnings->Get().size() == (declared ? 0 : 1) ? 0 : 1;
    });
    CHECK(child.exit_code == 0);
  }
  REQUIRE(chmod_all("u+w") == 0);
}

TEST_CASE_FIXTURE(Folder, "code is not loaded from where other users can write, unless sharing is asked for") {
  REQUIRE(Run(Open()).CompilesFor(1, 1) == 1);
  const fs::path record = FilesIn(path, ".hfr").at(0);
  for (const fs::path& exposed : {path, record.parent_path(), record}) {
    fs::permissions(exposed, fs::perms::group_write, fs::perm_options::add);
    CHECK(Run(Open({.shared = true})).CompilesFor(1, 1) == 0);
    const Run wary(Open());
    CHECK(wary.CompilesFor(1, 1) == 1);
    CHECK_SAYS(wary.warnings->Get().at(0), "other users can write");
    fs::permissions(exposed, fs::perms::group_write, fs::perm_options::remove);
  }
}

TEST_CASE_FIXTURE(Folder, "members of a group read and trim each other's records" * doctest::skip(geteuid() != 0)) {
  fs::permissions(parent.path(), fs::perms::all);
  const auto as_member = [&](uid_t user, const std::function<bool()>& holds) {
    return InChild([&] { return umask(002), BecomeUser(user) && holds() ? 0 : 1; }).exit_code == 0;
  };
  CHECK(as_member(50'001, [&] { return Run(Open({.shared = true})).CompilesFor(1, 20) == 20; }));
  CHECK(as_member(50'002, [&] { return Run(Open()).CompilesFor(1, 1) == 1; }));
  CHECK(as_member(50'002, [&] {
    const Run run(Open({.max_bytes = 2000, .shared = true}));
    return run.CompilesFor(1, 21) == 1 && run.warnings->Get().empty();
  }));
  CHECK(FilesIn(path, ".hfr").size() < 10);
}

TEST_CASE_FIXTURE(Folder, "trimming keeps the limit, takes the least recently used, and touches only its own files") {
  const auto store = Open({.max_bytes = 20'000});
  hotforge::ByteStore& bytes = store->bytes();
  const std::string value(1000, 'x');
  REQUIRE(bytes.Put(KeyNumber(0), value).ok());
  const fs::path work = path / "hotforge-work";
  const fs::path shard = FilesIn(path, ".hfr").at(0).parent_path();
  const std::vector<fs::path> foreign{path / "notes.hfr", shard / "a.hfr", shard / (KeyNumber(0) + ".bak"),
                                      work / "mine.tmp"};
  const std::vector<fs::path> stale{work / (KeyNumber(1) + ".1.tmp"), work / (KeyNumber(1) + ".lock")};
  const fs::path in_progress = work / (KeyNumber(1) + ".2.tmp");
  WriteFile(in_progress, "");
  for (const auto& files : {foreign, stale}) {
    for (const fs::path& file : files) {
      WriteFile(file, std::string(30'000, 'x'));
      fs::last_write_time(file, fs::file_time_type::clock::now() - 24h);
    }
  }
  for (std::size_t i = 1; i < 60; ++i) {
    std::this_thread::sleep_for(5ms);  // File times are coarse.
    REQUIRE(bytes.Put(KeyNumber(i), value).ok());
    REQUIRE(bytes.Get(KeyNumber(0), Access::kUse).value() == value);
    bytes.Get(KeyNumber(1), Access::kInspect).IgnoreError();
    REQUIRE(bytes.List().value().size() <= 20);
  }
  CHECK_FALSE(bytes.Get(KeyNumber(1), Access::kUse).value());
  for (std::size_t i = 46; i < 60; ++i) CHECK(bytes.Get(KeyNumber(i), Access::kUse).value() == value);
  for (const fs::path& file : foreign) CHECK(fs::exists(file));
  for (const fs::path& file : stale) CHECK_FALSE(fs::exists(file));
  CHECK(fs::exists(in_progress));
  CHECK_SAYS(bytes.Put(KeyNumber(0), std::string(20'001, 'x')), "larger than max_bytes");
}

}  // namespace
}  // namespace test
