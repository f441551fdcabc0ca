#include <csignal>
#include <hotforge/cpu/from_ir.hpp>
#include <hotforge/cpu/kernel.hpp>
#include <random>
#include <thread>

#include "../cpu/kernels.hpp"
#include "children.hpp"

namespace test::children {
namespace {

using namespace std::chrono_literals;

template <hotforge::FunctionType F>
hotforge::Artifact ArtifactOf(const cpu::Source& source, const cpu::Options& options, auto... arguments) {
  const cpu::Backend backend = cpu::Backend::Create(options).value();
  const auto spec = hotforge::Signature<F>::Specialize("f", arguments...).value();
  auto unit = backend.Lower(source, spec).value();
  return backend.Emit(unit, spec).value();
}

TEST_CASE("a child makes the same bytes as this process does, with every option and kind of source") {
  using Scaler = double(double, Const<double>);
  const cpu::Source module = cpu::FromModule(
      "declare double @sin(double) declare double @cos(double) define double @f(double %x, double %k) { %s = call "
      "double @sin(double %x)"
      " %c = call double @cos(double %x) %p = fmul double %s, %k %r = fadd double %p, %c ret double %r }",
      "f");
  const cpu::Source callback =
      cpu::FromIr([](cpu::FunctionBuilder& f) { f.ir().CreateRet(f.ir().CreateFDiv(f.Arg(0), f.Arg(1))); });
  const cpu::Source kernel = cpu::FromKernel<kernels::ThrowIfNegative>().For<int(Const<int>)>();
  const std::vector<cpu::Options> each{{},
                                       {.optimization_level = 0},
                                       {.optimize_for_size = true, .keep_ir = true},
                                       {.skip_expensive_passes = true, .keep_assembly = true},
                                       {.fast_math = true},
                                       {.contract = true},
                                       {.target_cpu = kOldestCpu},
                                       {.register_with_gdb = true}};
  for (const cpu::Options& apart : each) {
    cpu::Options here = apart;
    here.isolate = false;
    CHECK(cpu::Backend::Create(here).value().Target() == cpu::Backend::Create(apart).value().Target());
    CHECK((ArtifactOf<Scaler>(module, here, 0, 3) == ArtifactOf<Scaler>(module, apart, 0, 3)));
    CHECK((ArtifactOf<Scaler>(callback, here, 0, 3) == ArtifactOf<Scaler>(callback, apart, 0, 3)));
    CHECK((ArtifactOf<int(Const<int>)>(kernel, here, -1) == ArtifactOf<int(Const<int>)>(kernel, apart, -1)));
  }
}

TEST_CASE("a child starts at the first compile, serves the next ones, and ends with its backend") {
  {
    hotforge::Cache cache(Isolated());
    const auto add = cache.Define<Adder>("add", Adding());
    CHECK(CompilersOf().empty());
    CHECK(add(1, 2).value() == 3);
    const std::vector<pid_t> first = CompilersOf();
    CHECK(first.size() == 1);
    CHECK_SAYS(cache.Define<Adder>("bad", Adding("nonsense"))(1, 2).status(), " instruction mnemonic");
    CHECK(add(1, 3).value() == 4);
    CHECK(CompilersOf() == first);
  }
  CHECK(CompilersOf().empty());
}

TEST_CASE("an idle child leaves, and another starts at need") {
  const auto add = Define<Adder>(Adding());
  CHECK(add(1, 2).value() == 3);
  const pid_t first = CompilersOf().at(0);
  CHECK(Eventually([first] { return Process(first).has_ended(); }));
  CHECK(add(1, 3).value() == 4);
  CHECK(CompilersOf().size() == 1);
}

TEST_CASE("compiles at once have a child each") {
  Stall stall;
  hotforge::Cache cache(Isolated(), hotforge::Async<>{});
  const auto held = cache.Define<Adder>("held", stall.source(), Add);
  CHECK(held(1, 2).value() == 3);
  stall.AwaitCompiler();
  CHECK(cache.Define<Adder>("add", Adding()).Get(1, 2).ok());
  CHECK(CompilersOf().size() == 2);
}

TEST_CASE("a crash fails one compile with the child's message, and is not repeated") {
  hotforge::Cache cache(Isolated({.target_cpu = kOldestCpu}), hotforge::Strict{}, {.retry_delay = 0s});
  const auto fatal = cache.Define<void(int*)>(
      "fatal",
      cpu::FromModule("define void @f(ptr %p) { %v = load <vscale x 4 x i32>, ptr %p %w = add <vscale x 4 x i32> %v, %v"
                      " store <vscale x 4 x i32> %w, ptr %p ret void }",
                      "f"));
  const absl::Status crash = fatal(nullptr);
  CHECK(absl::IsInternal(crash));
  CHECK_SAYS(crash, "LLVM ERROR");
  CHECK(fatal(nullptr) == crash);
  CHECK(fatal.Stats().failures == 1);
  CHECK(cache.Define<Adder>("add", Adding())(1, 2).value() == 3);
}

TEST_CASE("a signal in the middle of a compile fails it, and only one that is no crash is tried again") {
  for (const int signal : {SIGSEGV, SIGKILL, SIGTERM, SIGXCPU}) {
    Stall stall;
    hotforge::Cache cache(Isolated(), hotforge::Strict{}, {.retry_delay = 0s});
    const auto add = cache.Define<Adder>("add", stall.source());
    const std::jthread killer([&] {
      stall.AwaitCompiler();
      stall.HoldNoMore();
      kill(CompilersOf().at(0), signal);
    });
    const absl::Status status = add(1, 2).status();
    CHECK(status.code() == (signal == SIGSEGV ? absl::StatusCode::kInternal : absl::StatusCode::kUnavailable));
    if (!kSanitized) CHECK_SAYS(status, "ended with signal " + std::to_string(signal));
    CHECK(add(1, 2).ok() == (signal != SIGSEGV));
    CHECK(add(1, 3).value() == 4);
  }
}

TEST_CASE("a compile has a deadline, and one that keeps missing it is given up until Clear") {
  const Stall stall;
  hotforge::Cache cache(Isolated({.compile_timeout = 50ms}), hotforge::Strict{},
                        {.retry_delay = 0s, .warn = [](std::string_view) {}});
  const auto add = cache.Define<Adder>("add", stall.source());
  for (int i = 1; i < 8; ++i) CHECK(absl::IsDeadlineExceeded(add(1, 2).status()));
  CHECK(CompilersOf().empty());
  for (int i = 0; i < 3; ++i) CHECK_SAYS(add(1, 2).status(), "compile_timeout, which is 50ms; it has failed 8 times");
  CHECK(add.Stats().failures == 8);
  cache.Clear();
  CHECK(absl::IsDeadlineExceeded(add(1, 2).status()));
  CHECK(cache.Define<Adder>("with a fallback", stall.source(), Add)(1, 2).value() == 3);
}

TEST_CASE("a compile has a memory limit" * doctest::skip(kSanitized)) {
  hotforge::Cache cache(Isolated({.max_compiler_bytes = 64 << 20}));
  const absl::Status status = cache.Define<Adder>("huge", Adding(".space 200000000"))(1, 2).status();
  CHECK(absl::IsResourceExhausted(status));
  CHECK_SAYS(status, "max_compiler_bytes is 67108864");
  CHECK(cache.Define<Adder>("add", Adding())(1, 2).value() == 3);
}

TEST_CASE("limits may be as large as their types, but not zero") {
  CHECK(Define<Adder>(Adding(), {.compile_timeout = hotforge::Duration::max(), .max_compiler_bytes = SIZE_MAX})(1, 2)
            .value() == 3);
  CHECK_SAYS(cpu::Backend::Create({.compile_timeout = 0s}).status(), "must be more than 0");
  CHECK_SAYS(cpu::Backend::Create({.max_compiler_bytes = 0}).status(), "must be more than 0");
}

TEST_CASE("children that are killed or stopped at 200 random moments never give a wrong result or a hang") {
  // A stopped child costs a whole timeout, so most are woken again.
  hotforge::Cache cache(Isolated({.compile_timeout = kSanitized ? 1s : 300ms}), hotforge::Strict{},
                        {.warn = [](std::string_view) {}});
  const auto add = cache.Define<Adder>("add", Adding(), Add);
  std::atomic<int> signals = 0;
  const std::jthread signaller([&] {
    std::mt19937 random(1);
    for (; signals < 200; std::this_thread::sleep_for(random() % 30'000 * 1us)) {
      for (const pid_t child : CompilersOf()) {
        const auto choice = random() % 40;
        if (Process(child).has_ended() || kill(child, choice < 20 ? SIGKILL : SIGSTOP) != 0) continue;
        ++signals;
        std::this_thread::sleep_for(random() % 5000 * 1us);
        if (choice > 20) kill(child, SIGCONT);
      }
    }
  });
  std::atomic<int> next = 0;
  OnThreads(2, [&](int /*thread*/) {
    for (int n = next++; signals < 200; n = next++) REQUIRE(add(1, n).value() == 1 + n);
  });
  CHECK(add.Stats().failures > 0);
  CHECK(Eventually([&] { return add.Get(1, next++).ok(); }));
  CHECK(CompilersOf().size() <= 2);
}

TEST_CASE("a compiler that is missing, is another program, or is of another release is an error that says so") {
  const TemporaryDirectory folder;
  const auto with = [](const std::string& compiler) {
    return Define<Adder>(Adding(), {.compiler = compiler})(1, 2).status();
  };
  const auto with_file = [&](const std::string& contents) {
    const std::filesystem::path path = folder.path() / "a compiler";
    WriteFile(path, contents);
    std::filesystem::permissions(path, std::filesystem::perms::owner_all);
    return with(path);
  };
  CHECK_SAYS(with("/no/such/program"), "/no/such/program cannot be started: No such file");
  CHECK_SAYS(with(folder.path()), "cannot be started: Permission denied");
  CHECK_SAYS(with("no-such-program"), "\"no-such-program\" is not in PATH");
  CHECK_SAYS(with("true"), "true ended with exit code 0, and gave no reason");
  CHECK_SAYS(with_file("#!/bin/sh\necho libLLVM is missing >&2; exit 127"), "exit code 127: libLLVM is missing");
  CHECK_SAYS(with_file("#!/bin/sh\nyes >&0"), "does not answer as hotforge-compiler does");

  std::string other = ReadFile(std::getenv("HOTFORGE_TEST_COMPILER"));
  // A compiler may keep a short text in its instructions, a word at a time.
  const std::string release = Isolated().Target().at("backend").substr(0, 8);
  for (std::size_t at = 0; (at = other.find(release, at)) != std::string::npos;) other[at] = 'x';
  CHECK_SAYS(with_file(other), "is of another release");
}

TEST_CASE("a compiler that is installed later is found after Clear") {
  const TemporaryDirectory folder;
  const pid_t host = Spawn([&] {
    setenv("PATH", folder.path().c_str(), 1);
    hotforge::Cache cache(Isolated({.compiler = "late"}));
    const auto add = cache.Define<Adder>("add", Adding());
    Require(!add(1, 2).ok(), "fail at first");
    std::filesystem::create_symlink(std::getenv("HOTFORGE_TEST_COMPILER"), folder.path() / "late");
    cache.Clear();
    return add(1, 2).value();
  });
  CHECK(ExitCodeOf(host) == 3);
}

TEST_CASE("LLVM runs in this process if that is asked for, or if a hook shows the module") {
  int shown = 0;
  const auto hook = [&shown](const llvm::Module&, const hotforge::Specialization&) { ++shown; };
  for (const cpu::Options& options :
       std::vector<cpu::Options>{{.isolate = false}, {.before_optimization = hook}, {.after_optimization = hook}}) {
    const auto add = Define<Adder>(Adding(), options);
    CHECK((add(1, 2).value() == 3 && CompilersOf().empty()));
  }
  CHECK(shown == 2);
  std::string object;
  const auto keep = [&object](std::string_view bytes, const hotforge::Specialization&) { object = bytes; };
  const auto add = Define<Adder>(Adding(), {.after_codegen = keep});
  CHECK((add(1, 2).value() == 3 && CompilersOf().size() == 1));
  CHECK(object.starts_with("\177ELF"));
}

}  // namespace
}  // namespace test::children
