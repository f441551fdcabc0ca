#include <absl/strings/str_replace.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <cfenv>
#include <cmath>
#include <hotforge/cpu/kernel.hpp>
#include <numeric>
#include <random>

#include "cpu_support.hpp"
#include "fiber.hpp"
#include "floating_point_modes.hpp"
#include "kernels.hpp"

namespace test {
namespace {

TEST_CASE("the backend folds constants in the default floating-point environment, with or without a cache") {
  using Root = double(Const<double>);
  const cpu::Backend backend = cpu::Backend::Create().value();
  const auto compile = [&](double x) {
    const auto spec = hotforge::Signature<Root>::Specialize("f", x).value();
    auto unit = backend.Lower(cpu::FromKernel<kernels::Root>().For<Root>(), spec).value();
    return backend.Emit(unit, spec).value();
  };
  for (const double x : {3.0, 1e-310}) {
    hotforge::Artifact in_other_modes;
    OnThreads(1, [&](int) {
      std::fesetround(FE_UPWARD);
      FlushDenormalsToZero();
      in_other_modes = compile(x);
    });
    CHECK((in_other_modes == compile(x)));
  }
}

TEST_CASE("a kernel that asks for strict floating point follows the rounding mode of each call") {
  const auto divide = Define<double(Const<double>, Const<double>)>(cpu::FromKernel<kernels::StrictQuotient>());
  const double nearest = *divide(1, 3);
  std::fesetround(FE_UPWARD);
  const double upward = *divide(1, 3);
  std::fesetround(FE_TONEAREST);
  CHECK(upward == std::nextafter(nearest, 1.0));
}

TEST_CASE("a first call works on a stack of 32 KiB" * doctest::skip(kSanitized)) {
  const auto repeat =
      Define<std::string(Const<std::string_view>, int)>(cpu::FromKernel<kernels::Repeat>(), {.keep_assembly = true});
  absl::StatusOr<std::string> answer;
  Fiber([&] { answer = repeat("ab", 2); }, 32 << 10).Resume();
  CHECK(*answer == "abab");
  CancellableThread thread([&] { answer = repeat("cd", 2); }, 32 << 10);
  CHECK_FALSE(thread.JoinAndSayIfCancelled());
  CHECK(*answer == "cdcd");
}

TEST_CASE("nested loops over a constant grow the code only within a budget") {
  using Codes = std::span<const int>;
  const auto program =
      Define<std::uint64_t(std::uint64_t, Const<Codes>)>(cpu::FromKernel<kernels::NestedSteps>(), {.keep_ir = true});
  std::minstd_rand random(1);
  for (const std::size_t count : {8U, 40U, 128U}) {
    CAPTURE(count);
    std::vector<int> codes(count);
    for (int& code : codes) code = static_cast<int>(random() % 1000);
    const auto lease = program.Get(0, codes).value();
    CHECK(lease(5, codes) == kernels::NestedSteps(5, codes));
    CHECK(std::ranges::count(lease.executable().ir(), '\n') < 4000);
    if (count == 8) CHECK_LACKS(lease.executable().ir(), " switch ");
  }
}

TEST_CASE("the budget also holds when every step takes the one costly arm") {
  const auto program = Define<std::uint64_t(std::uint64_t, Const<std::span<const int>>)>(
      cpu::FromKernel<kernels::CostlyLastArm>(), {.keep_ir = true, .max_specialized_instructions = 500});
  std::vector<int> codes(200);
  std::iota(codes.begin(), codes.end(), 11);
  const auto lease = program.Get(0, codes).value();
  CHECK(lease(12345, codes) == kernels::CostlyLastArm(12345, codes));
  CHECK(std::ranges::count(lease.executable().ir(), '\n') < 1000);
}

/// Runs the body of a function from `%in` to `%out` on the oldest processor, which needs the most helpers.
template <class Out, class In>
Out RunOnPlainCpu(const std::string& body, In in, const std::string& declarations = "") {
  alignas(16) Out out{};
  alignas(16) In aligned = in;
  const std::string module = "define void @f(ptr %out, ptr %in) {\n" + body + "\nret void\n}\n" + declarations;
  CHECK_OK(Define<void(void*, void*)>(cpu::FromModule(module, "f"), {.target_cpu = kOldestCpu})(&out, &aligned));
  return out;
}

TEST_CASE("conversions to bfloat round once, to the nearest even") {
  const auto truncate = [](const std::string& type, auto value) {
    return RunOnPlainCpu<std::uint16_t>(
        "%x = load " + type + ", ptr %in\n%y = fptrunc " + type + " %x to bfloat\nstore bfloat %y, ptr %out", value);
  };
  CHECK(truncate("float", 1.0F + 0x1p-8F) == 0x3F80);
  CHECK(truncate("float", 1.0F + 0x3p-8F) == 0x3F82);
  CHECK(truncate("float", std::bit_cast<float>(0x7F800001)) == 0x7FC0);
  CHECK(truncate("double", 1 + 0x1p-8 + 0x1p-40) == 0x3F81);
  CHECK(truncate("double", -1 - 0x3p-8 + 0x1p-40) == 0xBF81);
  CHECK(truncate("double", 1e300) == 0x7F80);
  CHECK(truncate("double", -1e-300) == 0x8000);
}

TEST_CASE("the helpers for wide atomics, element-wise copies and wide arithmetic are all there") {
  using Pair = std::array<std::uint64_t, 2>;
  const Pair pair{7, 9};
  CHECK((RunOnPlainCpu<Pair>("%x = atomicrmw add ptr %in, i128 1 seq_cst, align 16\n%y = load atomic i128, ptr %in "
                             "seq_cst, align 16\nstore i128 %y, ptr %out",
                             pair) == Pair{8, 9}));
  CHECK((RunOnPlainCpu<Pair>("%n = load i64, ptr %in\ncall void @llvm.memcpy.element.unordered.atomic.p0.p0.i64(ptr "
                             "align 8 %out, ptr align 8 %in, i64 %n, i32 8)",
                             Pair{16, 5},
                             "declare void @llvm.memcpy.element.unordered.atomic.p0.p0.i64(ptr, ptr, i64, i32)") ==
         Pair{16, 5}));
  CHECK((RunOnPlainCpu<Pair>("%n = load i64, ptr %in\ncall void @llvm.memset.element.unordered.atomic.p0.i64(ptr align "
                             "4 %out, i8 1, i64 %n, i32 4)",
                             Pair{4, 0},
                             "declare void @llvm.memset.element.unordered.atomic.p0.i64(ptr, i8, i64, i32)") ==
         Pair{0x01010101, 0}));
  // Each number type is converted to and from each integer type, and divided.
  std::string body;
  int step = 0;
  for (const char* real : {"half", "bfloat", "float", "double", "x86_fp80", "fp128"}) {
    if (!kIsX86 && std::string_view(real) == "x86_fp80") continue;
    for (const char* integer : {"i32", "i64", "i128"}) {
      // LLVM cannot generate this conversion for Arm, even for the host's own code.
      if (!kIsX86 && std::string_view(real) == "bfloat" && std::string_view(integer) == "i128") continue;
      for (const char* sign : {"s", "u"}) {
        body += absl::StrReplaceAll(
            "%a# = load volatile INT, ptr %in\n%b# = SIGNitofp INT %a# to REAL\n%c# = fmul REAL %b#, %b#\n%d# = fdiv "
            "REAL %c#, %b#\n%e# = fptoSIGNi REAL %d# to INT\nstore volatile INT %e#, ptr %in\n",
            {{"#", std::to_string(++step)}, {"REAL", real}, {"INT", integer}, {"SIGN", sign}});
      }
    }
  }
  CHECK(RunOnPlainCpu<std::uint64_t>(body + "%r = load i64, ptr %in\nstore i64 %r, ptr %out", Pair{7, 0}) == 7);
}

/// Makes this process unable to turn writable memory into executable memory.
bool ForbidMakingMemoryExecutable() {
  constexpr int kSetMdwe = 65;
  return prctl(kSetMdwe, 1, 0, 0, 0) == 0;
}

bool KernelCanForbidThat() {
  constexpr int kGetMdwe = 66;
  return prctl(kGetMdwe, 0, 0, 0, 0) >= 0;
}

TEST_CASE("code runs in a process that may not make memory executable" * doctest::skip(!KernelCanForbidThat())) {
  const ChildResult child = InChild([] {
    if (!ForbidMakingMemoryExecutable()) return 2;
    try {
      Define<int(int)>(cpu::FromKernel<kernels::ThrowIfNegative>())(-1).IgnoreError();
    } catch (const kernels::KernelError&) {
      return Define<float(Const<float>)>(cpu::FromKernel<kernels::Twice<float>>())(2).value_or(0) == 4 ? 0 : 1;
    }
    return 1;
  });
  CHECK(child.exit_code == 0);
}

TEST_CASE("where no executable memory can be had, calls get one clear error and do not compile" *
          doctest::skip(!KernelCanForbidThat())) {
  const ChildResult child = InChild([] {
    if (!ForbidMakingMemoryExecutable() || !FailSystemCall(SYS_memfd_create, EPERM)) return 2;
    int compiles = 0;
    const auto twice = Define<float(Const<float>)>(cpu::FromKernel<kernels::Twice<float>>(),
                                                   {.after_codegen = [&](auto, auto&) { ++compiles; }});
    for (const float x : {1.0F, 2.0F, 3.0F}) std::fprintf(stderr, "%s\n", twice(x).status().ToString().c_str());
    return compiles;
  });
  CHECK(child.exit_code == 0);
  CHECK_SAYS(child.output, "f(3): this process may not create executable memory");
}

}  // namespace
}  // namespace test
