#include <fcntl.h>
#include <sys/resource.h>

#include <nlohmann/json.hpp>

#include "store_support.hpp"

namespace test {
namespace {

using nlohmann::json;

/// Runs the tool on a temporary store of two records, the first of which was last used two days ago.
struct Tool {
  Tool() {
    for (const char* compiler : {"LLVM 19.1.7", "LLVM 22.1.8"}) {
      const hotforge::Record record{
          {{"target.compiler", compiler}, {"specialization", "\x01"}, {"note\x1b", "\x1b[2J\xC2\x9B"}},
          std::string(1000, 'x'),
          "na\x1bme\xff",
          "f(\n1)",
          30ms};
      REQUIRE(store.Put(record).value());
      keys.push_back(hotforge::detail::StoreKeyOf(record.identity));
    }
    fs::last_write_time(PathOf(0), fs::file_time_type::clock::now() - 48h);
  }

  [[nodiscard]] fs::path PathOf(std::size_t i) const {
    return folder.path() / keys[i].substr(0, 2) / (keys[i] + ".hfr");
  }

  [[nodiscard]] ChildResult operator()(std::vector<std::string> words) const {
    words.insert(words.begin(), std::getenv("HOTFORGE_TEST_TOOL"));
    if (std::ranges::count(words, "--store") == 0) words.insert(words.end(), {"--store", folder.path()});
    return InChild([&] { return Exec(words); });
  }

  [[nodiscard]] json Json(std::vector<std::string> words) const {
    words.emplace_back("--json");
    return json::parse((*this)(std::move(words)).output);
  }

  TemporaryDirectory folder;
  hotforge::DirectoryStore store{folder.path()};
  std::vector<std::string> keys;
};

/// A report may gain members, so only those that are named are compared.
bool HasMembers(const json& report, const json& members) {
  json updated = report;
  updated.update(members);
  return updated == report;
}

TEST_CASE("the tool lists, sums and shows records, and sends no control character") {
  const Tool tool;
  const auto bytes = fs::file_size(tool.PathOf(1));
  const json sum{{"records", 2}, {"bytes", 2 * bytes}, {"compile_seconds", 0.06}};
  const json stats = tool.Json({"stats"});
  CHECK(HasMembers(stats, sum));
  CHECK(HasMembers(stats.at("programs").at(0), sum));
  const json first = tool.Json({"list"})[0];
  CHECK(HasMembers(first,
                   {{"key", tool.keys[1]}, {"bytes", bytes}, {"specialization", "f(\n1)"}, {"compile_seconds", 0.03}}));
  CHECK((first.contains("last_used") && first.at("name") == stats.at("programs").at(0).at("name")));
  CHECK(tool.Json({"show", tool.keys[0].substr(0, 8)})["identity"]["target.compiler"] == "LLVM 19.1.7");
  for (const std::vector<std::string>& words :
       {std::vector<std::string>{"stats"}, {"list"}, {"show", tool.keys[0]}, {"show", tool.keys[0], "--json"}}) {
    const ChildResult result = tool(words);
    CHECK(result.exit_code == 0);
    CHECK(result.output.find_first_of("\x1b\x9b\xff\x01") == std::string::npos);
  }
  CHECK(tool.Json({"list"})[0]["key"] == tool.keys[1]);  // Looking is not using.
}

TEST_CASE("diff names the fields that differ") {
  const Tool tool;
  const ChildResult result = tool({"diff", tool.keys[0], tool.keys[1]});
  CHECK(result.output == "target.compiler: LLVM 19.1.7 -> 22.1.8\n");
  CHECK(result.exit_code == 1);
  CHECK(HasMembers(tool.Json({"diff", tool.keys[0], tool.keys[1]})[0],
                   {{"field", "target.compiler"}, {"from", "LLVM 19.1.7"}, {"to", "LLVM 22.1.8"}}));
  CHECK(tool({"diff", tool.keys[0], tool.keys[0]}).exit_code == 0);
}

TEST_CASE("damage is found by verify, not copied, and pruned") {
  const Tool tool;
  CHECK(tool({"verify"}).exit_code == 0);
  fs::resize_file(tool.PathOf(0), 100);
  CHECK(tool({"verify"}).exit_code == 1);
  CHECK(tool.Json({"verify"})["bad"][0]["key"] == tool.keys[0]);
  CHECK(tool.Json({"verify"})["bad"][0].contains("problem"));
  CHECK(tool.Json({"stats"})["unreadable"] == 1);
  const TemporaryDirectory other;
  CHECK(tool({"copy", "--to", other.path() / "new"}).exit_code == 1);
  CHECK(tool.Json({"stats", "--store", other.path() / "new"})["records"] == 1);
  CHECK(HasMembers(tool.Json({"copy", "--to", other.path() / "new"}),
                   {{"copied", 1}, {"bad", 1}, {"unknown_version", 0}}));
  CHECK(HasMembers(tool.Json({"prune", "--damaged"}),
                   {{"records", 2}, {"removed", 1}, {"bytes", 100}, {"dry_run", false}}));
  CHECK(tool({"verify"}).exit_code == 0);
}

TEST_CASE("a copy to a directory that others can write to needs --shared") {
  const Tool tool;
  const TemporaryDirectory other;
  fs::permissions(other.path(), fs::perms::group_all, fs::perm_options::add);
  CHECK(tool({"copy", "--to", other.path()}).exit_code == 3);
  CHECK(tool.Json({"copy", "--to", other.path(), "--shared"})["copied"] == 2);
}

TEST_CASE("the tool takes its store and its secret from the environment") {
  const Tool tool;
  const auto verify_with = [](const std::string& one, const std::string& other) {
    const std::string program = std::getenv("HOTFORGE_TEST_TOOL");
    return InChild([&] { return Exec({"env", "-u", "HOTFORGE_STORE", one, other, program, "verify"}); }).exit_code;
  };
  const std::string folder = tool.folder.path();
  CHECK(verify_with("HOTFORGE_STORE=" + folder, "HOTFORGE_CACHE_DIR=" + folder + "/absent") == 0);
  CHECK(verify_with("HOTFORGE_CACHE_DIR=" + folder, "HOTFORGE_SECRET=") == 0);
  CHECK(verify_with("HOTFORGE_CACHE_DIR=" + folder, "HOTFORGE_SECRET=other") == 1);
}

TEST_CASE("prune takes sizes and ages as people type them") {
  const Tool tool;
  for (const auto& [size, removed] :
       {std::pair{"500M", 0}, {"2 GiB", 0}, {"2gb", 0}, {"1.5K", 1}, {"2000", 1}, {"1 kB", 2}, {"0", 2}}) {
    CHECK_MESSAGE(tool.Json({"prune", "--dry-run", "--max-size", size})["removed"] == removed, std::string(size));
  }
  for (const char* size : {"-1", "lots", "5 parsecs", "1,5G", "nan", ""})
    CHECK_MESSAGE(tool({"prune", "--max-size", size}).exit_code == 2, std::string(size));
  CHECK(tool({"prune", "--older-than", "5"}).exit_code == 2);
  CHECK(tool({"prune"}).exit_code == 2);
  for (const auto& [age, removed] : {std::pair{"86400s", 1}, {"1440min", 1}, {"3d", 0}, {"1w", 0}}) {
    CHECK_MESSAGE(tool.Json({"prune", "--dry-run", "--older-than", age})["removed"] == removed, std::string(age));
  }
  CHECK(tool.Json({"prune", "--older-than", "36h"})["removed"] == 1);
  CHECK(fs::exists(tool.PathOf(1)));
}

TEST_CASE("clear does not ask off a terminal, and leaves other files") {
  const Tool tool;
  WriteFile(tool.folder.path() / "mine", "");
  CHECK(tool.Json({"clear"})["removed"] == 2);
  CHECK(fs::exists(tool.folder.path() / "mine"));
}

TEST_CASE("clear asks at a terminal, unless it has --yes") {
  const Tool tool;
  const int terminal = posix_openpt(O_RDWR | O_NOCTTY);
  REQUIRE((terminal >= 0 && unlockpt(terminal) == 0));
  for (const std::string flag : {"", "--yes"}) {
    REQUIRE(write(terminal, "n\n", 2) == 2);
    InChild([&] {
      return Exec({"sh", "-c", R"("$HOTFORGE_TEST_TOOL" clear --store "$0" $1 < "$2" 2> "$2")", tool.folder.path(),
                   flag, ptsname(terminal)});
    });
    CHECK(fs::exists(tool.PathOf(0)) == flag.empty());
  }
  close(terminal);
}

TEST_CASE("misuse and a missing store have their own exit codes, and never show a password") {
  const Tool tool;
  CHECK(tool({"--help"}).exit_code == 0);
  CHECK(tool({"frobnicate"}).exit_code == 2);
  CHECK(tool({"show", ""}).exit_code == 2);
  CHECK(tool({"list", "--store", tool.folder.path() / "absent"}).exit_code == 3);
  const ChildResult misplaced = tool({"list", "redis://me:hunter2@127.0.0.1"});
  CHECK(misplaced.exit_code == 2);
  CHECK(misplaced.output.find("hunter2") == std::string::npos);
}

TEST_CASE("the tool hides a password of any length, on a small stack") {
  for (const std::size_t padding : {900U, 5000U}) {
    const ChildResult result = InChild([&] {
      const rlimit stack{128 << 10, 128 << 10};
      setrlimit(RLIMIT_STACK, &stack);
      return Exec(
          {std::getenv("HOTFORGE_TEST_TOOL"), "list", "redis://[hunter2" + std::string(padding, 'x') + "@127.0.0.1"});
    });
    CHECK(result.exit_code == 2);
    CHECK_SAYS(result.output, "redis://***@127.0.0.1");
  }
}

TEST_CASE("prune keeps a new record before one dated in the future") {
  for (const bool logged : {true, false}) {
    const Tool tool;
    fs::last_write_time(tool.PathOf(0), fs::file_time_type::clock::now() + 48h);
    if (!logged) fs::remove(tool.folder.path() / "hotforge-work" / "writes");
    CHECK(tool.Json({"list"})[0]["key"] == tool.keys[1]);
    CHECK(tool.Json({"prune", "--older-than", "1h"})["removed"] == 0);
    CHECK(tool.Json({"prune", "--max-size", "2000"})["removed"] == 1);
    CHECK(fs::exists(tool.PathOf(1)));
  }
}

}  // namespace
}  // namespace test
