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

TEST_CASE("a store that is used after libcrypto's clean-up at exit gives errors, and does not crash") {
  const TemporaryDirectory folder;
  const auto store = SmallStoreIn(folder)();
  const hotforge::Record record{{{"field", "value"}}, "code"};
  REQUIRE(store->Put(record).value());
  const auto use_late = [&] {
    OPENSSL_cleanup();
    return !store->Get(record.identity).errors.empty() && !store->Put(record).ok() ? 0 : 1;
  };
  CHECK(ExitCodeOf(Spawn(use_late)) == 0);
  CHECK(store->Get(record.identity).record == record);
}

TEST_CASE("a directory store needs little stack" * doctest::skip(kSanitized)) {
  const TemporaryDirectory folder;
  CHECK(StackBytesUsed(SmallStoreIn(folder)) < 8 * 1024);
}

}  // namespace
}  // namespace test
