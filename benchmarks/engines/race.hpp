#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <functional>
#include <hotforge/cpu/jit.hpp>
#include <hotforge/hotforge.hpp>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

// Races a kernel, as Hotforge runs it, against the same kernel as plain Clang has built it.
//
// A harness has its kernels first, in this namespace and with external linkage. Its `main` and all that needs Hotforge
// follow under `#ifndef BASELINE`. A kernel's first parameter is its *subject*: the descriptor, tree or bytecode.
namespace engines {

/// The ways to run a kernel. A target is only printed.
struct WithConst {  ///< Lists the subject's constants, compiles at once, and calls through `Bind`.
  std::string target;
};
struct WithBind {  ///< Lists the subject's constants, and calls through the `Bind` of a settled `Jit`.
  std::string target;
};
struct WithStable {  ///< Says nothing of the subject, and calls a settled `Jit`.
  std::string target;
};

/// The engine's own best alternative, which does the kernel's work without Hotforge. `call` takes the kernel's
/// arguments after the subject. It should call the baseline's build, by way of `Plain`.
template <std::copy_constructible Call>
struct Peer {
  std::string what;
  Call call;
};
template <std::copy_constructible Call>
Peer(const char*, Call) -> Peer<Call>;

/// Prints the message, and ends the process with 1.
[[noreturn]] void Fail(const std::string& message);

namespace detail {

struct Runner {
  std::string way, target, notes;
  std::function<void()> run;  // Goes through all the inputs once.
};

void* FindInBaseline(void* function);
hotforge::Cache<hotforge::cpu::Backend, hotforge::Strict>& StrictCache();
bool Dumps();
void Dump(const std::string& name, const hotforge::cpu::Executable& code);
std::string DescribeCompile(hotforge::Duration time, const hotforge::cpu::Executable& code);
/// Runs a `Jit` until its policy has had time to decide, and says how many compiles that took.
std::string Settle(const std::function<void()>& run);
/// Times the runners in turn, and prints a line for each but the first, which is the baseline.
void Report(const std::string& name, std::size_t inputs, std::span<const Runner> runners);

inline void ValueOf(const absl::Status& status) {
  if (!status.ok()) Fail(status.ToString());
}
template <class T>
T ValueOf(absl::StatusOr<T>&& result) {
  ValueOf(result.status());
  return *std::move(result);
}

template <class F>
struct Marked;
template <class R, class Subject, class... Others>
struct Marked<R (*)(Subject, Others...)> {
  using AsConst = R(hotforge::Const<std::remove_cvref_t<Subject>>, Others...);
  using AsStable = R(hotforge::Stable<std::remove_cvref_t<Subject>>, Others...);
};

/// Returns the code that `program` has after a pass over the inputs.
template <class Program>
typename Program::Lease LastLease(const Program& program, const auto& subject, const auto& pass) {
  std::optional<typename Program::Lease> lease;
  pass([&](const auto&... others) {
    lease = ValueOf(program.Get(subject, others...));
    return ValueOf(program(subject, others...));
  });
  if (!lease) Fail(program.name() + " was never called");
  Dump(program.name(), lease->executable());
  return *lease;
}

// `pass(call)` goes through the inputs, and gives `call` the kernel's arguments after the subject.
template <auto Kernel>
Runner Prepare(const WithConst& way, const std::string& name, const auto& subject, const auto& pass) {
  using F = typename Marked<decltype(Kernel)>::AsConst;
  const auto program = StrictCache().Define<F>(name + ", Const", hotforge::cpu::FromKernel<Kernel>());
  const auto lease = LastLease(program, subject, pass);
  return {"Const", way.target, DescribeCompile(program.Stats().compile_time, lease.executable()),
          [pass, bound = program.Bind(subject)] {
            pass([&](const auto&... others) { return ValueOf(bound(others...)); });
          }};
}

template <auto Kernel>
Runner Prepare(const WithBind& way, const std::string& /*name*/, const auto& subject, const auto& pass) {
  const hotforge::cpu::Jit<typename Marked<decltype(Kernel)>::AsConst, Kernel> jit;
  const auto run = [pass, bound = jit.Bind(subject)] { pass(bound); };
  return {"Jit::Bind", way.target, Settle(run), run};
}

template <auto Kernel>
Runner Prepare(const WithStable& way, const std::string& name, const auto& subject, const auto& pass) {
  using F = typename Marked<decltype(Kernel)>::AsStable;
  const hotforge::cpu::Jit<F, Kernel> jit;
  const auto run = [pass, jit, &subject] { pass([&](const auto&... others) { return jit(subject, others...); }); };
  // A Jit does not show its code, so the dump is of a program like it.
  if (Dumps())
    LastLease(StrictCache().Define<F>(name + ", Stable", hotforge::cpu::FromKernel<Kernel>()), subject, pass);
  return {"Stable", way.target, Settle(run), run};
}

template <auto Kernel, class Call>
Runner Prepare(const Peer<Call>& peer, const std::string& /*name*/, const auto& /*subject*/, const auto& pass) {
  return {"peer", "", peer.what, [pass, call = peer.call] { pass(call); }};
}

}  // namespace detail

/// Returns the baseline's build of a harness's function. What the engine allocates or initializes may point to its
/// code, so each build must make a subject of that kind for itself.
template <class F>
  requires std::is_function_v<F>
F* Plain(F* function) {
  return reinterpret_cast<F*>(detail::FindInBaseline(reinterpret_cast<void*>(function)));
}

/// Prints the gain of each way over the baseline, and ends the process with 1 if the results of any differ.
/// `workload(call, results)` fills in one result for each input. `call` takes the kernel's arguments after the subject.
template <auto Kernel, std::regular Result, class Subject>
void Race(const std::string& name, std::size_t inputs, const Subject& subject, const Subject& plain_subject,
          const auto& workload, const auto&... ways) {
  std::vector<std::unique_ptr<std::vector<Result>>> results;
  const auto new_pass = [&] {
    const std::span<Result> own = *results.emplace_back(std::make_unique<std::vector<Result>>(inputs));
    return [&workload, own](const auto& call) { workload(call, own); };
  };
  const auto baseline = [&plain_subject, pass = new_pass(), plain = Plain(Kernel)] {
    pass([&](const auto&... others) { return plain(plain_subject, others...); });
  };
  const std::vector<detail::Runner> runners{{"Clang", "", "", baseline},
                                            detail::Prepare<Kernel>(ways, name, subject, new_pass())...};
  detail::Report(name, inputs, runners);

  for (std::size_t i = 0; i < runners.size(); ++i) {
    std::ranges::fill(*results[i], Result());
    runners[i].run();
    if (*results[i] != *results[0]) Fail(name + ", " + runners[i].way + ": the results differ from Clang's");
  }
  if (*results[0] == std::vector<Result>(inputs)) Fail(name + ": the baseline gave no results");
}

}  // namespace engines
