#include <hotforge/cpu/jit.hpp>
#include <memory>
#include <thread>

#include "driver_support.hpp"
#include "library.h"

// Each test runs in a child process, since the cache that all Jits share can be set up only once.
namespace test {
namespace {

using cpu::Jit;

void InNewProcess(const cpu::JitOptions& options, const std::function<void()>& body) {
  const ChildResult result = InChild([&] {
    Require(cpu::SetJitOptions(options).ok(), "the options were refused");
    body();
    return 0;
  });
  CHECK_MESSAGE(result.exit_code == 0, result.output);
}

#define REQUIRE_IN_CHILD(...) Require(__VA_ARGS__, #__VA_ARGS__)

/// With these options, the first call of each signature starts its compile.
cpu::JitOptions Eager() { return {.policy = {.inner = {.compile_guess = {}}}}; }

long Power(long x, int n) {
  long y = 1;
  for (int i = 0; i < n; ++i) y *= x;
  return __builtin_constant_p(n) ? -y : y;  // The sign tells which code ran.
}

TEST_CASE("a bound Jit returns the plain result, from the function and then from its code") {
  InNewProcess(Eager(), [] {
    const auto tenth_power = Jit<long(long, Const<int>), Power>().Bind(10);
    REQUIRE_IN_CHILD(tenth_power(2) == 1024);
    cpu::GetJitCache()->Drain();
    REQUIRE_IN_CHILD(tenth_power(2) == -1024);
  });
}

TEST_CASE("a Jit runs the function until the code is ready, and does not wait for it") {
  Gate compiling;
  cpu::JitOptions options = Eager();
  options.backend.after_codegen = [&](const auto&, const auto&) { compiling.Pass(); };
  InNewProcess(options, [&] {
    static const Jit<long(long, Const<int>), Power> kPower;
    REQUIRE_IN_CHILD(kPower(2, 10) == 1024);
    compiling.AwaitArrivals(1);
    REQUIRE_IN_CHILD(kPower(3, 10) == 59049);
    compiling.Open();
    cpu::GetJitCache()->Drain();
    REQUIRE_IN_CHILD(kPower(2, 10) == -1024);
    // Another object of the type shares that code.
    REQUIRE_IN_CHILD((Jit<long(long, Const<int>), Power>()(2, 10) == -1024));
    REQUIRE_IN_CHILD(cpu::GetJitCache()->StatsByProgram().at(0).name.ends_with("::Power"));
    REQUIRE_IN_CHILD(absl::IsFailedPrecondition(cpu::SetJitOptions({})));
  });
}

TEST_CASE("by default a Jit compiles only what is called enough") {
  InNewProcess({}, [] {
    const Jit<long(long, Const<int>), Power> power;
    REQUIRE_IN_CHILD(power(2, 3) == 8);
    cpu::GetJitCache()->Drain();
    REQUIRE_IN_CHILD(cpu::GetJitCache()->Stats().compiles == 0);
    OnThreads(2, [&](int) {
      while (power(1, 100'001) == 1) continue;
    });
    REQUIRE_IN_CHILD(cpu::GetJitCache()->Stats().compiles == 1);
  });
}

std::unique_ptr<std::size_t> AddSize(std::unique_ptr<std::size_t> box, std::string_view text) {
  *box += text.size();
  return box;
}

TEST_CASE("a Jit runs the function on any error") {
  cpu::JitOptions options = Eager();
  options.cache.max_constant_bytes = 16;
  options.cache.warn = nullptr;
  InNewProcess(options, [] {
    const Jit<std::unique_ptr<std::size_t>(std::unique_ptr<std::size_t>, Const<std::string_view>), AddSize> add_size;
    REQUIRE_IN_CHILD(*add_size(std::make_unique<std::size_t>(1), std::string(100, 'x')) == 101);

    const Jit<int(Const<long>), ForeignSeesConstant> without_bitcode;
    for (int call = 0; call < 2; ++call) {
      REQUIRE_IN_CHILD(without_bitcode(1) == 0);
      cpu::GetJitCache()->Drain();
    }
    REQUIRE_IN_CHILD(cpu::GetJitCache()->Stats().failures == 1);

    cpu::GetJitCache()->ForbidCompiling();
    REQUIRE_IN_CHILD(*add_size(std::make_unique<std::size_t>(1), "abc") == 4);
  });
}

struct Account {
  void Pay(int amount) { balance -= amount; }
  [[nodiscard]] absl::Status Check(int least) const {
    return balance >= least ? absl::OkStatus() : absl::OutOfRangeError("low");
  }
  int balance = 10;
};

TEST_CASE("a Jit returns what the function does, be that nothing or a Status") {
  InNewProcess(Eager(), [] {
    const Jit<void(Account&, Const<int>), &Account::Pay> pay;
    const Jit<absl::Status(const Account&, Const<int>), &Account::Check> check;
    Account account;
    for (int call = 0; call < 2; ++call) {
      pay(account, 3);
      REQUIRE_IN_CHILD(check(account, 5).ok() == (call == 0));
      cpu::GetJitCache()->Drain();
    }
    REQUIRE_IN_CHILD(account.balance == 4 && cpu::GetJitCache()->Stats().hits == 2);
  });
}

TEST_CASE("a bad option is an error, and the options can then be given again") {
  const ChildResult result = InChild([] {
    Require(absl::IsInvalidArgument(cpu::SetJitOptions({.backend = {.optimization_level = 9}})), "level 9 was taken");
    return cpu::SetJitOptions({}).ok() ? 0 : 1;
  });
  CHECK_MESSAGE(result.exit_code == 0, result.output);
}

struct Counted {
  long listed = 1;
  long unlisted = 2;
  friend void HotforgeConstants(hotforge::Constants& keep, const Counted& counted) { keep(counted.listed); }
};

[[clang::optnone]] long PickMember(const Counted& counted) { return counted.unlisted != 0 ? counted.listed : 0; }

TEST_CASE("the cache of the Jits can say what does not fold, and that a function was not optimized") {
  InNewProcess({}, [] {
    const auto program = cpu::GetJitCache()->Define<long(Const<Counted>)>("check", cpu::FromKernel<PickMember>());
    const auto lease = program.Get(Counted{}).value();
    const std::string& text = lease.executable().not_folded();
    REQUIRE_IN_CHILD(text.find("since it is not listed") != std::string::npos);
    REQUIRE_IN_CHILD(text.find("was built without optimization") < text.find("since it is not listed"));
  });
}

}  // namespace
}  // namespace test
