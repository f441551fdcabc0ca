#include <filesystem>

#include "memory_store.hpp"
#include "outlines.hpp"

namespace test::stable {
namespace {

using namespace outlines;
using hotforge::Stable;
using hotforge::detail::KeyAccess;
using Run = std::int64_t(Stable<Cell>);

TEST_CASE_FIXTURE(Rig, "with a backend that cannot explore, all Stable objects share one piece of code") {
  options.store = std::make_shared<MemoryStore>();
  const Cell a{.operation = 1};
  const Cell b{.operation = 2, .next = &a};
  for (int process = 0; process < 2; ++process) {
    const auto program = Cache(backend, options).Define<std::int64_t(Const<int>, Stable<Cell>)>("f", EchoSource());
    CHECK((program(3, a).value() == 3 && program(3, b).value() == 3 && program.Get(3, b).value()(3, a) == 3));
    CHECK((program(4, b).value() == 4 && program.Bind(4)(a).value() == 4));
    CHECK((backend.compiles() == 2 && program.Stats().entries == 2));
  }
  CHECK(warnings->Get().empty());
}

TEST_CASE_FIXTURE(Rig, "a queued build of a Stable object holds no file descriptor") {
  const auto count_descriptors = [] {
    return std::ranges::distance(std::filesystem::directory_iterator("/proc/self/fd"));
  };
  Cache cache(backend, hotforge::Async{}, options);
  const auto program = cache.Define<Run>("f", {}, [](const Cell& /*cell*/) -> std::int64_t { return -1; });
  const auto before = count_descriptors();
  CHECK(program(Cell()).value() == -1);
  CHECK((executor->queued() == 1 && count_descriptors() == before));
  executor->RunAll();
  CHECK(program(Cell()).value() == 0);
}

/// Explores a list of Cells.
struct Explorer : FakeBackend {
  absl::StatusOr<Outline> HotforgeExplore(const Source& /*source*/, const Specialization& spec,
                                          hotforge::detail::LiveMemory& /*memory*/,
                                          const hotforge::Cancellation& /*cancellation*/) const {
    ++*explorations;
    return OutlineOf(*std::bit_cast<const Cell*>(KeyAccess::FormOf(spec)->arguments[0].address));
  }
  std::shared_ptr<int> explorations = std::make_shared<int>();
};

struct Explored : Rig {
  Explored() { options.store = store; }

  /// Its code returns the operation of the first cell that it was built for.
  auto Define() {
    const auto compile = [](const Specialization& spec) {
      const std::span<const std::uint64_t> facts = KeyAccess::OutlineOf(spec, 0);
      return facts.size() > 3 ? static_cast<std::int64_t>(facts[3]) : -1;
    };
    return Cache(explorer, options).Define<Run>("f", {.compile = compile});
  }

  std::string& StoredList() {
    const auto is_list = [](const auto& listed) { return listed.first.contains("outlines"); };
    return std::ranges::find_if(store->records, is_list)->second.artifact;
  }

  Explorer explorer;
  std::shared_ptr<MemoryStore> store = std::make_shared<MemoryStore>();
  const Cell tail{.operation = 1};
  const Cell head{.operation = 2, .next = &tail};
};

/// Does what compiled code does when a guard fails.
void FailGuard(const Specialization& spec, const Cell& cell) {
  const std::uintptr_t root = At(&cell).root();
  KeyAccess::WatcherOf(spec)->OnExit(spec, &root);
}

TEST_CASE_FIXTURE(Explored, "a failed guard sends an address to the form that fits it") {
  const auto program = Define();
  const auto first = program.Get(head).value();
  CHECK(program(tail).value() == 2);
  FailGuard(first.spec(), tail);
  CHECK((program(tail).value() == 1 && program(head).value() == 2));
  const Cell other = tail;
  FailGuard(first.spec(), other);
  CHECK(program(other).value() == 1);
  CHECK((*explorer.explorations == 2 && program.Stats().compiles == 2 && program.Stats().exits == 2));
}

struct FailsAgain : hotforge::Observer {
  void OnGuardFailure(const hotforge::GuardFailureEvent& event) override {
    if (++reports < 100) FailGuard(event.spec, Cell());
  }
  int reports = 0;
};

TEST_CASE_FIXTURE(Explored, "an observer whose own call fails a guard is not told of that again") {
  const auto observer = std::make_shared<FailsAgain>();
  options.observer = observer;
  const auto program = Define();
  const auto code = program.Get(head).value();
  FailGuard(code.spec(), tail);
  CHECK((observer->reports == 1 && program.Stats().exits == 2));
  FailGuard(code.spec(), tail);
  CHECK(observer->reports == 2);
}

TEST_CASE_FIXTURE(Explored, "stored outlines spare a later cache its explorations") {
  for (int process = 0; process < 2; ++process) {
    const auto program = Define();
    CHECK((program.Get(tail).value()(tail) == 1 && program.Get(head).value()(head) == 2));
    CHECK((*explorer.explorations == 2 && explorer.compiles() == 2));
  }
}

TEST_CASE_FIXTURE(Explored, "a damaged list of stored outlines never gives another form's code") {
  CHECK((Define()(tail).value() == 1 && Define()(head).value() == 2));
  const auto whole = store->records;
  const std::size_t size = StoredList().size();
  int wrong = 0;
  for (std::size_t at = 0; at < 2 * size; ++at) {
    store->records = whole;
    if (at < size) StoredList()[at] = static_cast<char>(StoredList()[at] ^ 1 << at % 7);
    if (at >= size) StoredList().resize(at - size);
    wrong += Define()(head).value_or(0) != 2 ? 1 : 0;
  }
  CHECK(wrong == 0);
}

}  // namespace
}  // namespace test::stable
