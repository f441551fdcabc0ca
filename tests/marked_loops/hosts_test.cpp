#include <hotforge/loop.h>

#include <cerrno>
#include <csetjmp>
#include <hotforge/store/directory.hpp>
#include <stdexcept>
#include <thread>

#include "fiber.hpp"
#include "guest_support.hpp"

namespace test::guest {
namespace {

/// Counts its rounds in the first register.
Code Counting(Op op = Op::kSet) {
  return Repeated(
      {{.op = Op::kSet, .a = 1, .k = 1}, {Op::kAdd, 0, 0, 1}, {.op = op, .a = 2, .k = 7}, {Op::kAdd, 3, 3, 2}});
}

TEST_CASE("compiled code takes over in the middle of a run, and sees a flag that another thread sets") {
  ForEachStyle(Eager(), [](Interpreter run) {
    Code code = Counting(Op::kHost);
    std::thread stopper;
    Machine machine{{.fuel = INT64_MAX}, [&](Machine& m, std::int32_t /*k*/) {
                      if (m.compiled_steps > 1000 && !stopper.joinable())
                        stopper = std::thread([&m] { m.stop = true; });
                    }};
    REQUIRE_IN_CHILD(run(machine, code.data()) == INT64_MAX - machine.fuel);
    stopper.join();
  });
}

TEST_CASE("exceptions in compiled code run the interpreter's destructors and handlers, or leave it") {
  ForEachStyle(Eager(), [](Interpreter run) {
    Code code = Repeated({{.op = Op::kTry, .a = 1, .k = 1}, {Op::kAdd, 0, 0, 1}, {.op = Op::kHost, .k = 2}});
    WarmUp(run, code);
    for (const std::int32_t place : {1, 2}) {
      Machine machine{{.fuel = 5000}, [&](Machine& m, std::int32_t k) {
                        if (k == 1 && m.fuel == 4000) throw std::int64_t{3};
                        if (k == place && m.fuel == 1000) throw std::runtime_error("out");
                      }};
      try {
        run(machine, code.data());
      } catch (const std::runtime_error&) {
        machine.fuel = -1;
      }
      REQUIRE_IN_CHILD(machine.fuel == -1 && machine.registers[0].whole == 3 * (2999 + place));
      REQUIRE_IN_CHILD(machine.cleanups == 3999 + place && CompiledShare(machine) > 0.5);
    }
  });
}

TEST_CASE("a guest that leaves by longjmp many times stays compiled, and its code can be unloaded") {
  InNewProcess(Eager(), [] {
    static std::jmp_buf on_error;
    static Code code = Counting(Op::kTry);
    WarmUp(kStyles[0].run, code);
    static Machine machine{{}, [](Machine& m, std::int32_t /*k*/) {
                             if (m.fuel == 1)
                               std::longjmp(on_error, 1);  // NOLINT(cert-err52-cpp,modernize-avoid-setjmp-longjmp)
                           }};
    static int errors = 0;
    if (setjmp(on_error) == 0 || ++errors < 20'000) {  // NOLINT(cert-err52-cpp,modernize-avoid-setjmp-longjmp)
      machine.fuel = 50;
      kStyles[0].run(machine, code.data());
    }
    REQUIRE_IN_CHILD(machine.registers[0].whole == 50 * 20'000 && CompiledShare(machine) > 0.5);
    const std::size_t before = cpu::GetJitCache()->Stats().bytes;
    cpu::GetJitCache()->Clear();
    REQUIRE_IN_CHILD(Eventually([&] { return cpu::GetJitCache()->Stats().bytes < before; }));
  });
}

TEST_CASE("a guest on a fiber moves between threads, and outlives its code's place in the cache") {
  Fiber([] {}).Resume();  // AddressSanitizer warns of a process's first fiber.
  InNewProcess(Eager(), [] {
    Code code = Counting(Op::kHost);
    WarmUp(kStyles[0].run, code);
    Machine machine{{.fuel = 10'000}, [](Machine& m, std::int32_t /*k*/) {
                      if (m.fuel % 1000 == 0) Fiber::Suspend();
                    }};
    Fiber fiber([&] { kStyles[0].run(machine, code.data()); });
    while (!fiber.ended()) {
      std::thread([&] { fiber.Resume(); }).join();
      if (machine.fuel == 3000) cpu::GetJitCache()->Clear();
    }
    REQUIRE_IN_CHILD(machine.registers[0].whole == 10'000 && CompiledShare(machine) > 0.5);
  });
}

TEST_CASE("threads share an interpreter while its code is made, cleared and made again") {
  InNewProcess(Eager(), [] {
    for (int round = 0; round < 2; ++round) {
      Code shared = Counting();
      OnThreads(4, [&](int thread) {
        Code own = Counting(Op::kMix);
        UntilCompiled([&] { return RunBoth(kStyles[4].run, thread % 2 == 0 ? shared : own, {.fuel = 20'000}); });
      });
      cpu::GetJitCache()->Clear();
    }
  });
}

TEST_CASE("a child that is forked in compiled code goes on there, and compiles more") {
  if (kSanitized) return;  // ThreadSanitizer allows no new thread after a fork of several.
  InNewProcess(Eager(), [] {
    Code code = Counting(Op::kHost);
    WarmUp(kStyles[0].run, code);
    pid_t child = -1;
    Machine machine{{.fuel = 10'000}, [&](Machine& m, std::int32_t /*k*/) { child = m.fuel == 5000 ? fork() : child; }};
    REQUIRE_IN_CHILD(kStyles[0].run(machine, code.data()) == 10'000 && CompiledShare(machine) > 0.5);
    if (child != 0) return REQUIRE_IN_CHILD(ExitCodeOf(child) == 0);
    Code other = Counting(Op::kMix);
    WarmUp(kStyles[0].run, other);
  });
}

TEST_CASE("many exits take no more stack than one") {
  // AddressSanitizer's frames are much larger.
  constexpr std::uintptr_t kMostBytes = kSanitized && !hotforge::detail::kThreadSanitizer ? 65'536 : 16'384;
  ForEachStyle(Eager(), [](Interpreter run) {
    Code code = Counting(Op::kHost);
    WarmUp(run, code);
    std::uintptr_t lowest = UINTPTR_MAX;
    Machine machine{{.fuel = 200'000}, [&](Machine& m, std::int32_t /*k*/) {
                      lowest = std::min(lowest, reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)));
                      code[3].b = code[3].c = static_cast<std::uint8_t>(2 + m.fuel % 6);
                    }};
    REQUIRE_IN_CHILD(run(machine, code.data()) == 200'000);
    REQUIRE_IN_CHILD(reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) - lowest < kMostBytes);
  });
}

TEST_CASE("an interpreter that calls itself goes nearly as deep as before") {
  InNewProcess(Eager(), [] {
    Code code = Counting(Op::kHost);
    const auto stack_for = [&](int depth) {
      std::uintptr_t lowest = UINTPTR_MAX;
      std::function<void(Machine&, std::int32_t)> host = [&](Machine& m, std::int32_t /*k*/) {
        lowest = std::min(lowest, reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)));
        if (m.fuel == 1 && --depth > 0) kStyles[0].run(*std::make_unique<Machine>(State{.fuel = 5}, host), code.data());
      };
      host(*std::make_unique<Machine>(State{.fuel = 1}), 0);
      return reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) - lowest;
    };
    const std::uintptr_t interpreted = stack_for(3000);
    WarmUp(kStyles[0].run, code);
    REQUIRE_IN_CHILD(stack_for(3000) < interpreted + (256 << 10));
  });
}

TEST_CASE("a guest does not see the runtime's work in errno") {
  InNewProcess(Eager(), [] {
    Code code = Counting(Op::kHost);
    errno = EDOM;
    WarmUp(kStyles[0].run, code, [](Machine& /*m*/, std::int32_t /*k*/) { REQUIRE_IN_CHILD(errno == EDOM); });
  });
}

TEST_CASE("hotforge_enable_loops stops the use of compiled code, and starts it again") {
  InNewProcess(Eager(), [] {
    Code code = Counting();
    WarmUp(kStyles[0].run, code);
    hotforge_enable_loops(0);
    REQUIRE_IN_CHILD(RunBoth(kStyles[0].run, code, {.fuel = 100'000}) == 0);
    hotforge_enable_loops(1);
    REQUIRE_IN_CHILD(RunBoth(kStyles[0].run, code, {.fuel = 100'000}) > 0.9);
    REQUIRE_IN_CHILD(hotforge_set_max_bytes(1 << 20) == -1);
  });
}

TEST_CASE("a second process with the store runs the guest compiled at another address, and compiles nothing") {
  for (const Style& style : kStyles) {
    INFO(std::string(style.name));
    const TemporaryDirectory directory;
    cpu::JitOptions options = Eager();
    options.cache.store = std::make_shared<hotforge::DirectoryStore>(directory.path());
    Code code = Repeated({{.op = Op::kCall, .k = 3}, {Op::kAdd, 0, 0, 1}});
    code.insert(code.end(), {{.op = Op::kSet, .a = 1, .k = 3}, {Op::kReturn}});
    InNewProcess(options, [&] {
      WarmUp(style.run, code);
      cpu::GetJitCache()->Drain();
    });
    InNewProcess(options, [&] {
      Code moved = code;
      UntilCompiled([&] { return cpu::GetJitCache()->Drain(), RunBoth(style.run, moved, {.fuel = 2000}); });
      REQUIRE_IN_CHILD(cpu::GetJitCache()->Stats().compiles == 0);
    });
  }
}

}  // namespace
}  // namespace test::guest
