#include <hotforge/store/chain.hpp>
#include <hotforge/testing/store_laws.hpp>
#include <stdexcept>
#include <thread>

#include "store_support.hpp"

namespace test {
namespace {

using hotforge::DirectoryStore;

/// Gives a test a directory store in a temporary folder.
struct Stored {
  TemporaryDirectory folder;
  std::shared_ptr<DirectoryStore> store = std::make_shared<DirectoryStore>(folder.path());

  [[nodiscard]] fs::path OnlyRecord() const { return FilesIn(folder.path(), ".hfr").at(0); }
};

TEST_CASE_FIXTURE(Stored, "a second run compiles nothing") {
  CHECK(Run(store).CompilesFor(1, 3) == 3);
  const Run second(std::make_shared<DirectoryStore>(folder.path()));
  CHECK(second.CompilesFor(1, 3) == 0);
  CHECK(second.cache.Stats().store_hits == 3);
  CHECK(second.cache.Stats().compile_time == 0s);
  CHECK(second.warnings->Get().empty());
}

TEST_CASE_FIXTURE(Stored, "the body, the parameters and the namespace are in the identity, and the name is not") {
  const auto answer = [&]<class F = Echo>(const std::string& name, const std::string& body, std::int64_t compiled,
                                          const std::string& name_space = "", hotforge::ProgramOptions options = {}) {
    Cache cache(FakeBackend{}, hotforge::Strict{}, {.store = store, .store_namespace = name_space});
    return cache
        .template Define<F>(name, {.compile = [=](const Specialization&) { return compiled; }, .fingerprint = body},
                            options)(1)
        .value();
  };
  CHECK(answer("same", "one", 1) == 1);
  CHECK(answer("same", "two", 2) == 2);
  CHECK(answer("other", "one", 3) == 1);
  CHECK(answer("same", "one", 4, "tenant") == 4);
  CHECK(answer.operator()<std::int64_t(int)>("same", "one", 5) == 5);
  CHECK(answer.operator()<std::int64_t(long)>("same", "one", 6) == 6);
  CHECK(answer("same", "one", 7, "", {.use_store = false}) == 7);
  CHECK(answer("same", "one", 8) == 1);
}

TEST_CASE_FIXTURE(Stored, "a record that is cut, flipped or another key's is rebuilt, repaired, then hit") {
  REQUIRE(Run(store).CompilesFor(2, 2) == 1);
  const std::string others = ReadFile(OnlyRecord());
  fs::remove(OnlyRecord());
  REQUIRE(Run(store).CompilesFor(1, 1) == 1);
  const fs::path path = OnlyRecord();
  const std::string whole = ReadFile(path);

  std::vector<std::string> damaged{others, whole + '\0'};
  for (std::size_t i = 0; i < whole.size(); ++i) {
    damaged.push_back(whole.substr(0, i));
    damaged.emplace_back(whole)[i] = static_cast<char>(whole[i] ^ (1 << i % 8));
  }
  for (const std::string& bytes : damaged) {
    WriteFile(path, bytes);
    const Run repairing(store);
    REQUIRE(repairing.CompilesFor(1, 1) == 1);
    REQUIRE(repairing.cache.Stats().store_errors == 1);
    REQUIRE(Run(store).CompilesFor(1, 1) == 0);
  }
}

TEST_CASE_FIXTURE(Stored, "a record past the size limit is not read") {
  REQUIRE(Run(store).CompilesFor(1, 1) == 1);
  fs::resize_file(OnlyRecord(), std::uintmax_t{1} << 36);
  const Run run(store);
  CHECK(run.CompilesFor(1, 1) == 1);
  CHECK_SAYS(run.warnings->Get().at(0), "256 MiB");
  CHECK(Run(store).CompilesFor(1, 1) == 0);
}

TEST_CASE_FIXTURE(Stored, "a whole record that does not load is replaced") {
  REQUIRE(Run(store).CompilesFor(1, 1) == 1);
  hotforge::Record record = hotforge::detail::DecodeRecord(ReadFile(OnlyRecord()), "").value();
  record.artifact = "rubbish";
  REQUIRE(store->Put(record).value());
  const Run run(store);
  CHECK(run.CompilesFor(1, 1) == 1);
  CHECK_SAYS(run.warnings->Get().at(0), "stored code did not load");
  CHECK(Run(store).CompilesFor(1, 1) == 0);
}

TEST_CASE_FIXTURE(Stored, "a record of an unknown version is a miss, and is left alone") {
  REQUIRE(Run(store).CompilesFor(1, 1) == 1);
  std::string future = "HOTFORGE" + hotforge::detail::EncodeNumber(2) + "anything";
  future += hotforge::detail::Sha256(future);
  WriteFile(OnlyRecord(), future);
  const Run run(store);
  CHECK(run.CompilesFor(1, 1) == 1);
  CHECK(run.cache.Stats().store_errors == 0);
  CHECK(ReadFile(OnlyRecord()) == future);
}

TEST_CASE_FIXTURE(Stored, "with a secret, unsigned and wrongly signed records are misses") {
  const auto compiles_with = [&](const std::string& secret) {
    return Run(std::make_shared<DirectoryStore>(folder.path(), hotforge::DirectoryOptions{.records = {secret}}))
        .CompilesFor(1, 1);
  };
  CHECK(compiles_with("") == 1);
  CHECK(compiles_with("one") == 1);
  CHECK(compiles_with("one") == 0);
  CHECK(compiles_with("two") == 1);
}

/// A store whose behaviour the test dictates.
struct Scripted : hotforge::Store {
  Lookup Get(const hotforge::Fields& /*identity*/) override { return act(), Lookup{}; }
  absl::StatusOr<bool> Put(const hotforge::Record& /*record*/) override { return ++puts, act(), true; }
  std::function<void()> act = [] { throw std::runtime_error("store bug"); };
  int puts = 0;
};

TEST_CASE("a ByteStore with only its required members keeps the store laws, and a RecordStore makes it a store") {
  struct Forwarder : hotforge::ByteStore {
    [[nodiscard]] std::string Location() const override { return "forwarded"; }
    absl::StatusOr<std::optional<std::string>> Get(const std::string& key, Access access) override {
      return inner.bytes().Get(key, access);
    }
    absl::Status Put(const std::string& key, std::string_view bytes) override { return inner.bytes().Put(key, bytes); }
    absl::Status Remove(const std::string& key) override { return inner.bytes().Remove(key); }
    absl::StatusOr<std::vector<Item>> List() override { return inner.bytes().List(); }
    TemporaryDirectory folder;
    DirectoryStore inner{folder.path()};
  };
  const auto bytes = std::make_shared<Forwarder>();
  CHECK_OK(hotforge::testing::CheckStoreLaws(*bytes));
  for (const int compiles : {3, 0})
    CHECK(Run(std::make_shared<hotforge::RecordStore>(bytes)).CompilesFor(1, 3) == compiles);
}

TEST_CASE("a store that throws fails no call, and the observer is told") {
  struct Listener : hotforge::Observer {
    void OnStoreError(const hotforge::StoreErrorEvent& event) override { errors.Add(event.status.ToString()); }
    Lines errors;
  };
  const auto listener = std::make_shared<Listener>();
  Cache cache(FakeBackend{}, hotforge::Strict{},
              {.store = std::make_shared<Scripted>(), .observer = listener, .warn = nullptr});
  CHECK(*cache.Define<Echo>("echo", EchoSource())(1) == 1);
  CHECK(listener->errors.Get() == std::vector<std::string>(2, "UNKNOWN: store bug"));
}

TEST_CASE("code is published before it is written") {
  Gate gate;
  const auto store = std::make_shared<Scripted>();
  store->act = [&] {
    if (store->puts > 0) gate.Pass();
  };
  const Run run(store);
  const std::jthread first([&] { CHECK(*run.echo(1) == 1); });
  gate.AwaitArrivals(1);
  CHECK(*run.echo(1) == 1);
  gate.Open();
}

TEST_CASE_FIXTURE(Stored, "stored code passes the megamorphic guard, the forbidding switch and a load-only policy") {
  REQUIRE(Run(store).CompilesFor(1, 30) == 30);
  Cache guarded(FakeBackend{}, hotforge::Megamorphic{}, {.store = store});
  const auto echo = guarded.Define<Echo>("echo", EchoSource(), Negated);
  for (int n = 1; n <= 20; ++n) CHECK(*echo(n) == n);
  guarded.ForbidCompiling();
  CHECK(*echo(21) == 21);
  for (int i = 0; i < 2; ++i) CHECK_SAYS(echo(31).status(), "echo(31): its code is neither resident nor stored");

  struct StoredOnly {
    static hotforge::Decision Decide(const hotforge::Facts& /*facts*/) noexcept {
      return hotforge::Decision::LoadOnly();
    }
  };
  const auto loading = Cache(FakeBackend{}, StoredOnly{}, {.store = store}).Define<Echo>("echo", EchoSource(), Negated);
  CHECK((*loading(1) == 1 && *loading(31) == -31));
  CHECK(loading.TryGet(31).reason() == hotforge::Reason::kNotStored);
  CHECK(loading.Stats().compiles + guarded.Stats().compiles == 0);
}

TEST_CASE_FIXTURE(Stored, "a chain fills nearer stores on a hit, and outlives a broken one") {
  const Stored near;
  const auto broken = std::make_shared<DirectoryStore>("/dev/null/store");
  REQUIRE(Run(store).CompilesFor(1, 1) == 1);
  const Run chained(std::make_shared<hotforge::ChainStore>(broken, near.store, store));
  CHECK(chained.CompilesFor(1, 2) == 1);
  CHECK(chained.warnings->Get().size() == 1);
  CHECK(Run(near.store).CompilesFor(1, 2) == 0);
  CHECK(Run(store).CompilesFor(1, 2) == 0);
}

std::vector<Specialization> Specializations(const EchoProgram& echo, int count) {
  std::vector<Specialization> specs;
  for (int n = 1; n <= count; ++n) specs.push_back(echo.Specialize(n).value());
  return specs;
}

TEST_CASE("warm-up builds in parallel, reports progress here, and returns the first error") {
  Gate gate;
  const Run run(nullptr, EchoSource([&](int n) {
                  gate.Pass();
                  return n % 4 == 0 ? absl::InternalError("no") : absl::OkStatus();
                }));
  const std::jthread opener([&] {
    gate.AwaitArrivals(3);
    gate.Open();
  });
  std::size_t reports = 0;
  const auto progress = [&, here = std::this_thread::get_id()](const hotforge::WarmUpProgress& step) {
    CHECK((step.done == ++reports && step.total == 9 && std::this_thread::get_id() == here));
    CHECK(step.status.ok() == (step.spec.Constant<int>(0) % 4 != 0));
  };
  CHECK_SAYS(run.echo.WarmUp(Specializations(run.echo, 9), {.threads = 3, .progress = progress}), "echo(4): no");
  CHECK(reports == 9);
  CHECK(*run.echo(9) == 9);
  CHECK((run.cache.Stats().hits == 1 && run.cache.Stats().compiles == 7));
  CHECK_SAYS(run.echo.WarmUp(Specializations(Run(nullptr).echo, 1)), "not from this program");
  CHECK_SAYS(run.echo.WarmUp({}, {.store_only = true}), "needs Options::store");
}

TEST_CASE_FIXTURE(Stored, "a store-only warm-up loads nothing, and fails if it cannot store") {
  const Run run(store);
  for (int i = 0; i < 2; ++i) CHECK_OK(run.echo.WarmUp(Specializations(run.echo, 5), {.store_only = true}));
  CHECK((run.cache.Stats().compiles == 5 && run.cache.Stats().entries == 0 && run.cache.backend().loaded() == 0));
  CHECK(Run(store).CompilesFor(1, 5) == 0);
  const Run nowhere(std::make_shared<DirectoryStore>("/dev/null/store"));
  CHECK_SAYS(nowhere.echo.WarmUp(Specializations(nowhere.echo, 1), {.store_only = true}), "/dev/null/store");
}

TEST_CASE_FIXTURE(Stored, "a store-only warm-up that fails does not say that a fallback runs") {
  Rig rig;
  rig.options.store = store;
  const auto refuse = [](const Specialization&) { return absl::InvalidArgumentError("no such opcode"); };
  const auto program =
      Cache(rig.backend, rig.options).Define<Echo>("echo", {.compile = refuse, .fingerprint = "refuse"}, Negated);
  CHECK_SAYS(program.WarmUp(Specializations(program, 1), {.store_only = true}), "no such opcode");
  CHECK(rig.warnings->Get().empty());
}

}  // namespace
}  // namespace test
