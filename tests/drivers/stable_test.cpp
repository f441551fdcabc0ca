// The kinds of Stable argument, and how their code is found, shared and stored.
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cfenv>
#include <cmath>
#include <hotforge/testing/manual_clock.hpp>
#include <hotforge/testing/manual_executor.hpp>
#include <thread>

#include "driver_support.hpp"
#include "memory_store.hpp"

namespace test::stable {
namespace {

using cpu::FromKernel;
using hotforge::Stable;

/// Counts the steps that ran without their operation being known at compile time.
thread_local long dispatched = 0;

struct Step {
  char operation;
  int operand = 0;
  const Step* next = nullptr;
};

[[gnu::always_inline]] inline long Apply(char operation, long operand, long x) {
  dispatched += __builtin_constant_p(operation) ? 0 : 1;
  switch (operation) {
    case '+': return x + operand;
    case '*': return x * operand;
    case '^': return x ^ operand;
    case '/': return x / operand;
    case '%': return x % operand;
    default: return -x;
  }
}

long RunSteps(const Step* step, long x) {
  for (; step != nullptr; step = step->next) x = Apply(step->operation, step->operand, x);
  return x;
}

/// Makes a list that starts at its first element. The operands count up from `operand`.
std::vector<Step> Steps(std::string_view operations, int operand = 2) {
  std::vector<Step> steps(operations.size());
  for (std::size_t i = 0; i < steps.size(); ++i)
    steps[i] = {operations[i], operand++, i + 1 < steps.size() ? &steps[i + 1] : nullptr};
  return steps;
}

/// Says whether a call gives `want`, with no step dispatched.
bool Folds(const auto& program, long want, const auto&... arguments) {
  dispatched = 0;
  CHECK(absl::StatusOr<long>(program(arguments...)).value() == want);
  return dispatched == 0;
}

/// The first calls for a new form may still run other code.
bool SoonFolds(const auto& program, long want, const auto&... arguments) {
  for (int call = 0; call < 8; ++call) Folds(program, want, arguments...);
  return Folds(program, want, arguments...);
}

struct GuardLog : hotforge::Observer {
  void OnGuardFailure(const hotforge::GuardFailureEvent& event) override {
    lines.push_back(event.spec.name() + " " + std::to_string(event.exits) + ": " + std::string(event.member));
    errno = EIO;
    std::feraiseexcept(FE_OVERFLOW);
  }
  std::vector<std::string> lines;
};

/// Its clock stands still, so every failed guard leads to a look.
struct Still {
  template <hotforge::Policy P = hotforge::Strict>
  auto NewCache(cpu::Options options = {}) {
    return hotforge::Cache(cpu::Backend::Create(std::move(options)).value(), P(),
                           {.store = store, .observer = log, .warn = [](std::string_view /*line*/) {}, .clock = clock});
  }

  template <hotforge::FunctionType F, auto Kernel>
  auto Define(cpu::Options options = {}) {
    return NewCache(std::move(options)).template Define<F>("f", FromKernel<Kernel>());
  }

  auto DefineSteps() { return Define<long(Stable<const Step*>, long), RunSteps>(); }

  std::shared_ptr<hotforge::testing::ManualClock> clock = std::make_shared<hotforge::testing::ManualClock>();
  std::shared_ptr<GuardLog> log = std::make_shared<GuardLog>();
  std::shared_ptr<MemoryStore> store;
};

struct Handle;
long RunHandle(Handle* handle, long x) { return RunSteps(reinterpret_cast<const Step*>(handle), x); }
long RunUntyped(void* steps, long x) { return RunSteps(static_cast<const Step*>(steps), x); }

TEST_CASE_FIXTURE(Still, "a Stable pointer may be void, incomplete or null") {
  std::vector<Step> steps = Steps("+*");
  const auto untyped = Define<long(Stable<void*>, long), RunUntyped>();
  CHECK(Folds(untyped, 9, steps.data(), 1));
  CHECK(Folds(untyped, 1, nullptr, 1));

  const auto by_handle = Define<long(Stable<Handle*>, long), RunHandle>();
  CHECK(Folds(by_handle, 1, nullptr, 1));
  CHECK(SoonFolds(by_handle, 9, reinterpret_cast<Handle*>(steps.data()), 1));
}

long RunText(std::string_view text, long x) {
  for (const char operation : text) x = Apply(operation, 3, x);
  return x;
}

long RunSpan(std::span<const Step> steps, long x) {
  for (const Step& step : steps) x = Apply(step.operation, step.operand, x);
  return x;
}

TEST_CASE_FIXTURE(Still, "a Stable span or string view may have another length at the same address") {
  const auto of_text = Define<long(Stable<std::string_view>, long), RunText>();
  const std::string text = "+*+";
  CHECK(Folds(of_text, 15, text, 1));
  CHECK(SoonFolds(of_text, 12, std::string_view(text).substr(0, 2), 1));
  CHECK(Folds(of_text, 15, text, 1));
  CHECK(of_text(std::string_view(), 1).value() == 1);

  const auto of_span = Define<long(Stable<std::span<const Step>>, long), RunSpan>();
  const std::vector<Step> steps = Steps("+*+");
  CHECK(Folds(of_span, 13, steps, 1));
  CHECK(SoonFolds(of_span, 9, std::span(steps).first(2), 1));
}

struct Reader {
  std::string text;
  std::size_t place = 0;
  long x = 0;
};

long Read(Reader& reader) {
  for (reader.place = 0; reader.place < reader.text.size();) reader.x = Apply(reader.text[reader.place++], 3, reader.x);
  return reader.x;
}

TEST_CASE_FIXTURE(Still, "a Stable reference may be to a machine that the function writes") {
  const auto read = Define<long(Stable<Reader&>), Read>();
  Reader reader{"+*"};
  dispatched = 0;
  for (const long want : {9, 36, 117}) CHECK(read(reader).value() == want);
  CHECK((dispatched == 0 && reader.place == 2 && reader.x == 117 && read.Stats().exits == 0));
}

long RunBoth(const Step& first, long x, const Step* second) { return RunSteps(second, RunSteps(&first, x)); }

TEST_CASE_FIXTURE(Still, "two Stable arguments both fold, and may be one object") {
  const auto both = Define<long(Stable<Step>, long, Stable<const Step*>), RunBoth>();
  const std::vector<Step> a = Steps("+*");
  const std::vector<Step> b = Steps("*");
  CHECK(Folds(both, 18, a[0], 1, b.data()));
  CHECK(SoonFolds(both, 12, b[0], 1, a.data()));
  SoonFolds(both, 33, a[0], 1, a.data());
  CHECK(Folds(both, 18, a[0], 1, b.data()));
  CHECK(both.Stats().compiles == 3);
}

long RunScaled(const Step* steps, long x, long scale) { return scale * RunSteps(steps, x); }
long RunInAnyWay(const Step* steps, long x, int /*way*/) { return RunSteps(steps, x); }

TEST_CASE_FIXTURE(Still, "Stable beside Const, and through Bind") {
  const auto scaled = Define<long(Stable<const Step*>, long, Const<long>), RunScaled>();
  std::vector<Step> a = Steps("+*");
  const std::vector<Step> b = Steps("*");
  CHECK(Folds(scaled, 18, a.data(), 1, 2));
  CHECK(Folds(scaled, 6, b.data(), 1, 3));

  const auto twice = scaled.Bind(2L);
  CHECK(SoonFolds(twice, 18, a.data(), 1));
  CHECK(SoonFolds(twice, 4, b.data(), 1));
  CHECK(Folds(twice, 18, a.data(), 1));
  a[0].operation = '*', a[0].next = nullptr;
  CHECK(SoonFolds(twice, 4, a.data(), 1));
  CHECK(scaled.Stats().compiles == 3);
}

TEST_CASE_FIXTURE(Still, "Stable beside Tuned") {
  const auto tuned = Define<long(Stable<const Step*>, long, hotforge::Tuned<int, 1, 2>), RunInAnyWay>();
  const std::vector<Step> a = Steps("+*");
  const std::vector<Step> b = Steps("*");
  for (int round = 0; round < 20; ++round) {
    CHECK(SoonFolds(tuned, 9, a.data(), 1, 1));
    CHECK(SoonFolds(tuned, 2, b.data(), 1, 1));
  }
  CHECK(tuned.Stats().compiles == 4);
}

TEST_CASE_FIXTURE(Still, "Stable beside Widenable") {
  const auto wide = Define<long(Stable<const Step*>, long, hotforge::Widenable<Const<long>>), RunScaled>();
  const std::vector<Step> a = Steps("+*");
  const std::vector<Step> b = Steps("*");
  for (long scale = 1; scale < 40; ++scale) CHECK(Folds(wide, 9 * scale, a.data(), 1, scale));
  const hotforge::Stats before = wide.Stats();
  CHECK(before.widened_hits > 0);
  CHECK_FALSE(Folds(wide, 200, b.data(), 1, 100));
  CHECK(Folds(wide, 202, b.data(), 1, 101));
  CHECK(Folds(wide, 918, a.data(), 1, 102));
  CHECK(wide.Stats().compiles == before.compiles + 1);
}

TEST_CASE_FIXTURE(Still, "Get and WarmUp give each Stable object the code that fits it") {
  const auto run = DefineSteps();
  const std::array lists{Steps("+*"), Steps("*"), Steps("^+"), Steps("+*", 5)};
  const std::array specs{run.Specialize(lists[0].data(), 0).value(), run.Specialize(lists[1].data(), 0).value()};
  CHECK_OK(run.WarmUp(specs));
  CHECK(Folds(run, 9, lists[0].data(), 1));
  CHECK(Folds(run, 2, lists[1].data(), 1));
  CHECK(run.Stats().compiles == 2);
  for (const std::vector<Step>& steps : lists)
    CHECK(Folds(run.Get(steps.data(), 0).value(), RunSteps(steps.data(), 1), steps.data(), 1));
  CHECK(run.Stats().compiles == 3);
  CHECK(run.Stats().exits == 0);
}

TEST_CASE_FIXTURE(Still, "a Lease's guards may fail after its program and cache have gone") {
  const std::vector<Step> a = Steps("+*");
  const auto lease = DefineSteps().Get(a.data(), 0).value();
  CHECK(Folds(lease, 9, a.data(), 1));
  CHECK_FALSE(Folds(lease, 2, Steps("*").data(), 1));
}

TEST_CASE_FIXTURE(Still, "one form at 10,000 addresses takes one compile and one entry") {
  const auto run = DefineSteps();
  std::vector<std::vector<Step>> lists;
  int folded = 0;
  for (int i = 0; i < 10'000; ++i)
    folded += Folds(run, (1L + i) * (i + 1), lists.emplace_back(Steps("+*", i)).data(), 1) ? 1 : 0;
  CHECK(folded == 10'000);
  CHECK((run.Stats().compiles == 1 && run.Stats().entries == 1 && run.Stats().exits == 0));
}

struct Counter {
  long count = 0;
  const Step* steps = nullptr;
};

long RunCounted(const Counter& counter, long x) {
  if (counter.count % 3 == 0) x = RunSteps(counter.steps, x);
  return RunSteps(counter.steps, x);
}

struct Switch {
  char operation = '+';
  const Step* steps = nullptr;
};

long RunSwitched(const Switch& chosen, long x) { return RunSteps(chosen.steps, Apply(chosen.operation, 5, x)); }

TEST_CASE_FIXTURE(Still, "a member that steers a branch and keeps changing is found to vary") {
  const auto run = Define<long(Stable<Counter>, long), RunCounted>();
  const std::vector<Step> steps = Steps("+*");
  Counter counter{0, steps.data()};
  for (; counter.count < 20; ++counter.count) Folds(run, RunCounted(counter, 1), counter, 1);
  const hotforge::Stats learnt = run.Stats();
  for (; counter.count < 100; ++counter.count) CHECK(Folds(run, RunCounted(counter, 1), counter, 1));
  CHECK((run.Stats().exits == learnt.exits && run.Stats().compiles == 2));
  const auto lease = run.Get(counter, 1).value();
  CHECK_SAYS(lease.executable().not_folded(), "since it was found to vary");
}

TEST_CASE_FIXTURE(Still, "a member that steers a switch and keeps changing is found to vary") {
  const auto run = Define<long(Stable<Switch>, long), RunSwitched>();
  const std::vector<Step> steps = Steps("+*");
  Switch chosen{'+', steps.data()};
  const auto call_with_each = [&] {
    for (const char operation : std::string_view("+*^/%+/^%*")) {
      chosen.operation = operation;
      Folds(run, RunSwitched(chosen, 7), chosen, 7);
      Folds(run, RunSwitched(chosen, 7), chosen, 7);
    }
  };
  call_with_each();
  const hotforge::Stats learnt = run.Stats();
  call_with_each();
  CHECK(dispatched == 1);
  CHECK((run.Stats().exits == learnt.exits && run.Stats().compiles <= 4));
  const auto lease = run.Get(chosen, 1).value();
  CHECK_SAYS(lease.executable().not_folded(), "since it was found to vary");
}

TEST_CASE_FIXTURE(Still, "a second cache finds a Stable object's stored code with no compiler") {
  store = std::make_shared<MemoryStore>();
  for (const char* operations : {"+*", "*"}) CHECK(DefineSteps().Get(Steps(operations).data(), 0).ok());

  auto cache = NewCache({.compiler = "/nonexistent/hotforge-compiler"});
  cache.ForbidCompiling();
  const auto run = cache.Define<long(Stable<const Step*>, long)>("f", FromKernel<RunSteps>(), RunSteps);
  const std::array lists{Steps("*", 7), Steps("+*", 7), Steps("^")};
  CHECK(Folds(run, 7, lists[0].data(), 1));
  CHECK(SoonFolds(run, 64, lists[1].data(), 1));
  CHECK((run.Stats().store_hits == 2 && run.Stats().compiles == 0));
  CHECK_FALSE(run.Get(lists[2].data(), 1).ok());
}

TEST_CASE_FIXTURE(Still, "stored code for a read-only table is not used for a writable copy") {
  static constexpr Step kTable{'+', 2};
  store = std::make_shared<MemoryStore>();
  CHECK(Folds(DefineSteps(), 3, &kTable, 1));
  const auto run = DefineSteps();
  Step copy = kTable;
  CHECK(Folds(run, 3, &copy, 1));
  copy = {'*', 5};
  CHECK(run(&copy, 1).value() == 5);
}

struct Callback {
  long (*function)(const Step*, long);
};

long RunCallback(const Callback& callback, long x) { return x < 0 ? x : callback.function(nullptr, x); }

TEST_CASE_FIXTURE(Still, "a stored form with a function meets an object that has a wild pointer there") {
  store = std::make_shared<MemoryStore>();
  CHECK(Define<long(Stable<Callback>, long), RunCallback>()(Callback{RunSteps}, 1).value() == 1);
  for (const std::uintptr_t wild : {std::uintptr_t{0}, std::uintptr_t{8}, reinterpret_cast<std::uintptr_t>(this)}) {
    const Callback callback{std::bit_cast<decltype(&RunSteps)>(wild)};
    CHECK(Define<long(Stable<Callback>, long), RunCallback>()(callback, -1).value() == -1);
  }
}

TEST_CASE_FIXTURE(Still, "another thread frees a Stable object during its background compile") {
  auto cache = NewCache<hotforge::Async<>>();
  const auto run = cache.Define<long(Stable<const Step*>, long)>("f", FromKernel<RunSteps>(), RunSteps);
  const auto size = static_cast<std::size_t>(getpagesize());
  for (const bool hides_first : {false, true}) {
    run.Clear();
    auto* pages = static_cast<char*>(mmap(nullptr, 2 * size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    REQUIRE(mprotect(pages + size, size, PROT_READ | PROT_WRITE) == 0);
    std::vector<Step> rest = Steps("*^");
    CHECK(run(new (pages + size) Step{'+', 1, rest.data()}, 1).value() == 7);
    std::thread([&] {
      rest = std::vector<Step>();
      if (hides_first) mprotect(pages + size, size, PROT_NONE);
    }).join();
    cache.Drain();
    munmap(pages, 2 * size);

    CHECK(run(Steps("+*^").data(), 1).value() == 13);
    cache.Drain();
    const std::vector<Step> steps = Steps("*+");
    CHECK(Folds(run.Get(steps.data(), 0).value(), 5, steps.data(), 1));
  }
  CHECK(run.Stats().failures == 0);
}

TEST_CASE("a background build explores a Stable temporary as it was during its call") {
  const auto executor = std::make_shared<hotforge::testing::ManualExecutor>();
  hotforge::Cache cache(cpu::Backend::Create().value(), hotforge::Async{}, {.executor = executor});
  const auto program = cache.Define<long(Stable<const Step*>, long)>("steps", FromKernel<RunSteps>(), RunSteps);
  std::vector<Step> gone = Steps("+*^");
  CHECK(program(gone.data(), 1).value() == (3 * 3 ^ 4));
  std::ranges::fill(gone, Step{'/'});
  cache.Drain();
  CHECK(Folds(program, 3 * 3 ^ 4, Steps("+*^").data(), 1));
  CHECK(cache.Stats().exits == 0);
}

TEST_CASE_FIXTURE(Still, "the form of an object with a wild pointer fits no sound one") {
  const auto run = DefineSteps();
  const Step ruined{'+', 2, std::bit_cast<const Step*>(0x5EED'5EED'5EED'5EE0)};
  REQUIRE(run.Get(&ruined, 0).ok());
  CHECK(SoonFolds(run, 9, Steps("+*").data(), 1));
}

TEST_CASE("threads call with Stable objects of several forms") {
  const auto run = Compiled<long(Stable<const Step*>, long), RunSteps>();
  std::atomic<int> wrong = 0;
  OnThreads(4, [&](int thread) {
    for (int call = 0; call < 2000; ++call) {
      const std::vector<Step> steps = Steps((call / 100 + thread) % 2 == 0 ? "+*" : "*+^", call);
      wrong += run(steps.data(), 1).value() != RunSteps(steps.data(), 1) ? 1 : 0;
    }
  });
  CHECK(wrong == 0);
}

TEST_CASE_FIXTURE(Still, "a failed guard is counted and reported, and leaves errno and the flags as they were") {
  const auto run = DefineSteps();
  std::vector<Step> steps = Steps("+*");
  CHECK(Folds(run, 9, steps.data(), 1));
  steps[1].operation = '+';
  errno = EDOM;
  std::feclearexcept(FE_ALL_EXCEPT);
  std::feraiseexcept(FE_DIVBYZERO);
  const long result = run(steps.data(), 1).value();
  const std::pair after(errno, std::fetestexcept(FE_ALL_EXCEPT));
  CHECK((result == 6 && after == std::pair(EDOM, FE_DIVBYZERO)));
  CHECK(run.Stats().exits == 1);
  CHECK(log->lines == std::vector<std::string>{"f 1: the member at offset 0"});
}

struct Slot {
  long number = -1;
  double (*function)(double) = nullptr;
  friend void HotforgeConstants(hotforge::Constants& keep, const Slot& slot) { keep(slot.number, slot.function); }
};

long Resolve(Slot* slot, void (*resolve)(Slot&)) { return resolve(*slot), 10 * slot->number; }

TEST_CASE_FIXTURE(Still, "the failed guard of a Const is counted and reported too") {
  const auto run = Define<long(Const<Slot*>, void (*)(Slot&)), Resolve>();
  Slot slot;
  CHECK(run(&slot, [](Slot& /*unchanged*/) {}).value() == -10);
  CHECK(run.Stats().exits == 0);
  CHECK(run(&slot, [](Slot& changed) { changed.number = 2; }).value() == 20);
  CHECK(run.Stats().exits == 1);
  CHECK(log->lines == std::vector<std::string>{"f 1: "});
}

double CallSlot(const Slot& slot, double x) { return slot.function(x); }

template <class Marked>
void CheckMathCalls() {
  const auto run = Compiled<double(Marked, double), CallSlot>({.keep_ir = true});
  for (const Slot& slot : {Slot{0, ::sqrt}, Slot{0, ::sin}}) {
    const auto code = run.Get(slot, 0).value();
    CHECK_SAYS(code.executable().ir(), slot.function(1) == 1 ? "sqrt" : "sin");
    for (const double x : {0.0, -0.0, 0.3, 2.0, -1.0, 1e22, 5e-324, HUGE_VAL}) {
      CAPTURE(x);
      errno = 0;
      const std::pair want{std::bit_cast<std::uint64_t>(CallSlot(slot, x)), errno};
      errno = 0;
      const std::pair got{std::bit_cast<std::uint64_t>(code(slot, x)), errno};
      CHECK((got == want));
    }
  }
  CHECK(run.Stats().exits == 0);
}

TEST_CASE("a call of the math library through a listed or Stable pointer is direct, and gives the host's bits") {
  CheckMathCalls<Const<Slot>>();
  CheckMathCalls<Stable<Slot>>();
}

}  // namespace
}  // namespace test::stable
