#pragma once

#include <doctest/doctest.h>
#include <hotforge/loop.h>
#include <unistd.h>

#include <hotforge/cpu/jit.hpp>
#include <span>

#include "machine.hpp"
#include "support.hpp"

#define REQUIRE_IN_CHILD(...) Require(__VA_ARGS__, #__VA_ARGS__)

namespace test::guest {

namespace cpu = hotforge::cpu;

/// With these options, the first request starts each compile.
inline cpu::JitOptions Eager() { return {.policy = {.inner = {.compile_guess = {}}}}; }

/// The cache and what is known of each interpreter belong to the process, so each test needs a new one. Any warning
/// fails.
inline void InNewProcess(const cpu::JitOptions& options, const std::function<void()>& body) {
  const ChildResult result = InChild([&] {
    Require(cpu::SetJitOptions(options).ok(), "the options were refused");
    body();
    return 0;
  });
  CHECK(result.output == "");
  CHECK(result.exit_code == 0);
}

inline void ForEachStyle(const cpu::JitOptions& options, const std::function<void(Interpreter)>& body) {
  for (const Style& style : kStyles) {
    INFO(std::string(style.name));
    InNewProcess(options, [&] { body(style.run); });
  }
}

/// Returns a loop around these instructions.
inline Code Repeated(Code body) {
  body.push_back({.op = Op::kRepeat, .k = -1 - static_cast<std::int32_t>(body.size())});
  body.push_back({Op::kHalt});
  return body;
}

/// Returns the share of the steps that ran compiled.
inline double CompiledShare(const Machine& machine) {
  return static_cast<double>(machine.compiled_steps) / static_cast<double>(machine.steps);
}

/// Calls `round` until it returns at least this share.
inline void UntilCompiled(const std::function<double()>& round, double share = 0.9) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(25);
  while (round() < share) {
    if (std::chrono::steady_clock::now() < deadline) continue;
    hotforge_print_report(STDERR_FILENO);
    Require(false, "run the guest compiled");
  }
}

/// Runs the code until nearly all of it runs compiled.
inline void WarmUp(
    Interpreter run, Code& code,
    const std::function<void(Machine&, std::int32_t)>& host = [](Machine&, std::int32_t) {}) {
  UntilCompiled([&] {
    Machine machine{{.fuel = 20'000}, host};
    run(machine, code.data());
    return CompiledShare(machine);
  });
}

/// Runs the code, and requires that it ends as under the unmarked interpreter. Returns the share that ran compiled.
inline double RunBoth(Interpreter run, Code& code, const State& start, std::size_t first = 0) {
  Code same = code;
  Machine expected{start};
  Machine actual{start};
  REQUIRE_IN_CHILD(run(actual, &code[first]) == RunUnmarked(expected, &same[first]));
  REQUIRE_IN_CHILD(static_cast<const State&>(actual) == expected && code == same);
  return CompiledShare(actual);
}

}  // namespace test::guest
