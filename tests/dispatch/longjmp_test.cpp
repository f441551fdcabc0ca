#include <ucontext.h>

#include <array>
#include <csetjmp>
#include <optional>
#include <span>

#include "allocations.hpp"
#include "fake.hpp"
#include "fiber.hpp"

// NOLINTBEGIN(modernize-avoid-setjmp-longjmp)
namespace test::jumps {
namespace {

/// Its code and its fallback report an error by `longjmp`, as Lua and PostgreSQL do.
struct Jumping : Rig {
  FakeBackend::Source Source() {
    FakeBackend::Source source = EchoSource();
    source.on_call = [this] { FailIfAsked(); };
    return source;
  }
  auto Fallback() {
    return [this](int n) { return FailIfAsked(), Negated(n); };
  }

  void FailIfAsked() {
    if (std::exchange(fails, false)) std::longjmp(on_error, 1);
  }

  template <class Callable>
  [[gnu::noinline]] void Fail(const Callable& callable, auto... arguments) {
    fails = true;
    if (setjmp(on_error) == 0) Require(!callable(arguments...).ok(), "leave by longjmp");
  }

  template <class Callable>
  [[gnu::noinline]] void FailDeeper(const Callable& callable, int n) {
    std::array<char, 20'000> filler;
    asm volatile("" : : "r"(filler.data()) : "memory");
    Fail(callable, n);
    asm volatile("" : : "r"(filler.data()) : "memory");
  }

  std::jmp_buf on_error{};
  bool fails = false;
};

TEST_CASE_FIXTURE(Jumping, "calls that are left by longjmp soon take no more memory") {
  const auto check = [&](const EchoProgram& echo, int answer) {
    const auto bound = echo.Bind(2);
    const auto fail_often = [&] {
      for (int round = 0; round < 2; ++round) {
        Allocations() = 0;
        for (int i = 0; i < 1000; ++i) Fail(echo, 1), FailDeeper(echo, 1), Fail(bound);
      }
      const int allocated = Allocations();
      CHECK(allocated == 0);
    };
    fail_often();
    Fiber(fail_often).Resume();
    CHECK(*echo(1) == answer);
  };
  check(Cache(backend, hotforge::Strict{}, options).Define<Echo>("compiled", Source()), 1);
  check(Cache(backend, hotforge::BreakEven{}, options).Define<Echo>("timed", Source(), Fallback()), -1);
}

TEST_CASE_FIXTURE(Jumping, "code that was left by longjmp is unloaded") {
  options.max_entries = 2;
  Cache cache(backend, hotforge::Strict{}, options);
  const auto echo = cache.Define<Echo>("echo", Source());
  SUBCASE("by Clear, after a first call and after hits") {
    for (int n = 1; n <= 2; ++n) {
      for (int call = 1; call < 2 * n * n; ++call) Fail(echo, n);
    }
    cache.Clear();
  }
  SUBCASE("by Clear in the function that made the call") {
    REQUIRE((echo(1).ok() && echo(1).ok()));
    fails = true;
    if (setjmp(on_error) == 0) echo(1).IgnoreError();
    echo.Clear();
  }
  SUBCASE("by eviction") {
    for (int n = 1; n <= 100; ++n) Fail(echo, n);
    CHECK(backend.loaded() <= 3);
    cache.Clear();
  }
  SUBCASE("when the thread ends") {
    OnThreads(1, [&](int) {
      FailDeeper(echo, 1);
      cache.Clear();
      CHECK(backend.loaded() == 1);
    });
  }
  CHECK(backend.loaded() == 0);
}

TEST_CASE_FIXTURE(Jumping, "code that was left in a trial is unloaded") {
  Cache cache(backend, hotforge::Strict{}, options);
  const auto echo = cache.Define<std::int64_t(hotforge::Tuned<int, 1, 2>)>("echo", Source());
  for (int call = 0; call < 6; ++call) echo(1).IgnoreError(), Fail(echo, 1);
  CHECK(backend.loaded() == 2);
  cache.Clear();
  CHECK(backend.loaded() == 0);
}

TEST_CASE_FIXTURE(Jumping, "an outer call keeps its code when an inner one is left by longjmp") {
  Cache cache(backend, hotforge::Strict{}, options);
  std::optional<EchoProgram> echo;
  FakeBackend::Source source = EchoSource();
  int depth = 0;
  source.on_call = [&] {
    if (depth++ > 0) return FailIfAsked();
    for (int i = 0; i < 200; ++i) Fail(*echo, 2);
    cache.Clear();
    CHECK(backend.loaded() == 1);
  };
  echo = cache.Define<Echo>("echo", source);
  CHECK(*(*echo)(1) == 1);
  CHECK(backend.loaded() == 0);
}

/// Runs coroutines on a stack that the caller supplies. The sanitizers are not told, so they must be off.
struct Contexts : Rig {
  static void Main() { running->body(); }

  void Start(ucontext_t& context, std::span<char> stack) {
    getcontext(&context);
    context.uc_stack = {stack.data(), 0, stack.size()};
    context.uc_link = &resumer;
    makecontext(&context, Main, 0);
    Resume(context);
  }
  void Resume(ucontext_t& context) {
    running = this;
    current = &context;
    swapcontext(&resumer, &context);
  }

  static inline Contexts* running = nullptr;
  std::function<void()> body;
  ucontext_t resumer{};
  ucontext_t* current = nullptr;
};

TEST_CASE_FIXTURE(Contexts,
                  "a fiber whose stack is inside its thread's is not taken for a longjmp" * doctest::skip(kSanitized)) {
  std::array<char, 64 << 10> stack;
  ucontext_t context;
  Cache cache(backend, hotforge::Strict{}, options);
  FakeBackend::Source source = EchoSource();
  source.on_call = [&] { Start(context, stack); };
  const auto outer = cache.Define<Echo>("outer", source);
  body = [&] { cache.Clear(); };
  CHECK(*outer(1) == 1);

  source.on_call = [&] { swapcontext(current, &resumer); };
  const auto inner = cache.Define<Echo>("inner", source);
  REQUIRE(inner.Get(2).ok());
  std::int64_t answer = 0;
  body = [&] { answer = *inner(2); };
  Start(context, stack);
  cache.Clear();
  CHECK(backend.loaded() == 1);
  Resume(context);
  CHECK((answer == 2 && backend.loaded() == 0));
}

TEST_CASE_FIXTURE(Contexts, "coroutines that copy one stack out and back keep their code" * doctest::skip(kSanitized)) {
  constexpr int kCount = 10;
  Cache cache(backend, hotforge::Strict{}, options);
  FakeBackend::Source source = EchoSource();
  source.on_call = [&] { swapcontext(current, &resumer); };
  const auto echo = cache.Define<Echo>("echo", source);
  std::vector<char> stack(64 << 10);
  std::array<std::vector<char>, kCount> saved;
  std::vector<ucontext_t> contexts(kCount);
  int right = 0;
  for (std::size_t i = 0; i < kCount; ++i) {
    const int n = static_cast<int>(i);
    REQUIRE(echo.Get(n).ok());
    body = [&echo, &right, n] {
      int& count = right;  // This function object is replaced meanwhile.
      const int own = n;
      const bool is_right = *echo(own) == own;
      count += is_right ? 1 : 0;
    };
    Start(contexts[i], stack);
    saved[i] = stack;
  }
  for (std::size_t i = 0; i < kCount; ++i) {
    std::ranges::copy(saved[i], stack.begin());
    Resume(contexts[i]);
    cache.Clear();
    CHECK(backend.loaded() == static_cast<int>(kCount - 1 - i));
  }
  CHECK(right == kCount);
}

}  // namespace
}  // namespace test::jumps
// NOLINTEND(modernize-avoid-setjmp-longjmp)
