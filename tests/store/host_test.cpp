#include <hotforge/store/directory.hpp>

#include "host_checks.hpp"

namespace test {
namespace {

/// The store is so small that every write trims it.
OpenStore SmallStoreIn(const TemporaryDirectory& folder) {
  return [&folder] {
    return std::make_shared<hotforge::DirectoryStore>(
        folder.path(), hotforge::DirectoryOptions{.max_bytes = 51'000, .records = {.secret = "secret"}});
  };
}

TEST_CASE("a cancelled thread finishes a directory store's operations, and ends while it waits for a lock") {
  const TemporaryDirectory folder;
  CheckCancellation(SmallStoreIn(folder));
}

TEST_CASE("a directory store needs little stack" * doctest::skip(kSanitized)) {
  const TemporaryDirectory folder;
  CHECK(StackBytesUsed(SmallStoreIn(folder)) < 8 * 1024);
}

}  // namespace
}  // namespace test
