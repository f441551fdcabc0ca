#include <hotforge/cpu/stream.hpp>
#include <hotforge/stream/event_pool.hpp>
#include <hotforge/testing/stream_laws.hpp>
#include <set>
#include <stdexcept>

#include "fake.hpp"

namespace test {
namespace {

using hotforge::cpu::Stream;
using Pool = hotforge::EventPool<Stream>;

void Block(Stream& stream, Gate& gate) {
  CHECK_OK(stream.Then([&gate](const absl::Status&) { gate.Pass(); }));
}

TEST_CASE("host streams keep the stream laws") {
  Stream one;
  Stream two;
  std::array<std::byte, hotforge::testing::kStreamLawBytes> memory{};
  CHECK_OK(hotforge::testing::CheckStreamLaws(one, two, memory.data(), [](Stream& stream) {
    stream.Enqueue([]() -> absl::Status { throw std::runtime_error("kernel"); }).IgnoreError();
  }));
}

TEST_CASE("an error skips later work, and reaches a stream that waits") {
  Gate gate;
  Stream one;
  Stream two;
  hotforge::cpu::Event event;
  std::uint8_t untouched = 0;
  Block(one, gate);
  CHECK_OK(one.Enqueue([] { return absl::DataLossError("first"); }));
  CHECK_OK(one.Record(event));
  CHECK_OK(two.WaitFor(event));
  CHECK_OK(two.Fill(&untouched, 1, 1));
  CHECK_FALSE(event.Query().value());
  gate.Open();
  CHECK_SAYS(two.Synchronize(), "first");
  CHECK_SAYS(event.Query().status(), "first");
  CHECK(untouched == 0);
}

TEST_CASE("a stream's own work cannot wait for it") {
  Stream stream;
  stream.Enqueue([&] { return stream.Synchronize(); }).IgnoreError();
  CHECK_SAYS(stream.Synchronize(), "own work");
}

TEST_CASE("queued work holds its lease, and the destructor waits for it") {
  struct Writer {
    using Source = std::shared_ptr<int>;
    struct Executable {
      void operator()(int* out, int /*n*/) const { *out = *code; }
      std::shared_ptr<int> code;
    };
    static absl::StatusOr<Executable> Compile(const Source& source, const Specialization& /*spec*/) {
      return Executable{source};
    }
  };
  auto code = std::make_shared<int>(7);
  const std::weak_ptr<int> alive = code;
  int out = 0;
  Gate gate;
  {
    Stream stream;
    Block(stream, gate);
    {
      const auto write = Cache<Writer>().Define<void(int*, Const<int>)>("write", std::move(code));
      CHECK_OK(stream.Launch(write.Get(nullptr, 1).value(), &out, 1));
    }
    CHECK_FALSE(alive.expired());
    gate.Open();
  }
  CHECK(out == 7);
  CHECK(alive.expired());
}

TEST_CASE("a pool is bounded, and a reused event starts unrecorded") {
  Stream stream;
  const Pool pool(stream, {.max_events = 2});
  auto first = pool.AllocateAndRecord(stream).value();
  {
    const auto second = pool.AllocateAndRecord(stream).value();
    CHECK((first.sequence() == 1 && second.sequence() == 2));
    CHECK_SAYS(pool.Allocate(stream).status(), "RESOURCE_EXHAUSTED");
  }
  auto reused = pool.Allocate(stream).value();
  CHECK_SAYS(reused.WaitOn(stream), "not been recorded");
  CHECK_SAYS(reused.Query().status(), "not been recorded");
  CHECK_SAYS(Pool(stream).Record(stream, reused), "no event of this pool");
  first = std::move(reused);
  CHECK(pool.Allocate(stream).ok());
}

TEST_CASE("sequence numbers are distinct across threads, and rise on each") {
  Stream any;
  const Pool pool(any);
  std::array<std::vector<std::uint64_t>, 4> numbers;
  OnThreads(4, [&](int thread) {
    Stream stream;
    for (int i = 0; i < 200; ++i)
      numbers.at(static_cast<std::size_t>(thread)).push_back(pool.AllocateAndRecord(stream)->sequence());
  });
  std::set<std::uint64_t> all;
  for (const auto& own : numbers) {
    CHECK(std::ranges::is_sorted(own));
    all.insert(own.begin(), own.end());
  }
  CHECK((all.size() == 800 && *all.rbegin() == 800));
}

}  // namespace
}  // namespace test
