// These tests are also linked in several other ways, each with other unwinders.
#include <absl/strings/substitute.h>
#include <dlfcn.h>
#include <sys/resource.h>
#include <unistd.h>
#include <unwind.h>

#include <atomic>
#include <cstdlib>
#include <hotforge/cpu/kernel.hpp>
#include <random>

#include "cpu_support.hpp"
#include "kernels.hpp"
#include "load/arena_object.hpp"

namespace test::unwinding {
namespace {

thread_local const void* last_caller = nullptr;  // It is the address in compiled code that last called `Throw`.

[[gnu::noinline]] void Throw(void* /*unused*/, int x) {
  last_caller = __builtin_return_address(0);
  throw x;
}

/// Compiled code that passes its argument down through `depth` functions to `callee`. It can be loaded many times.
class Chain {
 public:
  explicit Chain(int depth, int frame_bytes = 200, void (*callee)(void*, int) = Throw)
      : backend_(cpu::Backend::Create({.optimization_level = 1, .imports = {{"f0", callee}}}).value()) {
    std::string module = "declare void @f0(ptr, i32)\ndefine void @f(i32 %x) { call void @f" + std::to_string(depth) +
                         "(ptr null, i32 %x)\n ret void }\n";
    for (int i = 1; i <= depth; ++i) {
      module += absl::Substitute(
          "define void @f$0(ptr %outer, i32 %x) noinline { %own = alloca [$1 x i8]\n"
          "call void @f$2(ptr %own, i32 %x)\n ret void }\n",
          i, frame_bytes + 16 * i, i - 1);
    }
    unit_ = backend_.Lower(cpu::FromModule(module, "f"), spec_).value();
    artifact_ = backend_.Emit(unit_, spec_).value();
  }

  [[nodiscard]] absl::StatusOr<cpu::Executable> Load() const { return backend_.Load(artifact_, spec_, unit_); }

 private:
  cpu::Backend backend_;
  hotforge::Specialization spec_ = hotforge::Signature<void(int)>::Specialize("f", 0).value();
  cpu::Backend::Unit unit_;
  hotforge::Artifact artifact_;
};

bool PassesException(const cpu::Executable& code) {
  try {
    code.Call<void(int)>(7);
  } catch (const int x) {
    return x == 7;
  }
  return false;
}

/// Says whether an unwinder that asks the dynamic loader would find the code that last threw.
bool LoaderKnowsLastCaller() {
  Dl_info found{};
  return dladdr(last_caller, &found) != 0;
}

// NOLINTNEXTLINE(bugprone-unchecked-optional-access): the exception fails the test.
cpu::detail::ArenaObject OpenArena() { return cpu::detail::OpenArenaObject().value(); }

void CheckOutsideArena(const Chain& chain) {
  const absl::StatusOr<cpu::Executable> code = chain.Load();
  if (std::getenv("HOTFORGE_TEST_NONGNU") != nullptr) {
    CHECK_SAYS(code.status(), "libunwind.so.8 could not pass an exception");
  } else {
    CHECK(PassesException(code.value()));
    CHECK_FALSE(LoaderKnowsLastCaller());
  }
  CHECK(Define<int()>(cpu::FromKernel<kernels::FortyTwo>())().value() == 42);
}

template <auto Kernel>
int Run(int level) {
  try {
    return Define<int(int)>(cpu::FromKernel<Kernel>(), {.optimization_level = level})(-1).value();
  } catch (const kernels::KernelError& error) {
    return -error.what()[0];
  } catch (const std::out_of_range&) {
    return -1;
  }
}

TEST_CASE("compiled code throws, catches and passes exceptions") {
  // Unoptimized code has several functions, each with its own record for the unwinder.
  for (const int level : {0, 3}) {
    CHECK(Run<kernels::ThrowIfNegative>(level) == -'n');
    CHECK(Run<kernels::CallOtherFile>(level) == -'h');
    CHECK(Run<kernels::CatchFromHost>(level) == 'h');
    CHECK(Run<kernels::ReadConstructed>(level) == -1);
  }
}

TEST_CASE("an exception passes through more functions than a page has slots") {
  std::vector<cpu::Executable> neighbours;
  for (const int depth : {5, 6, 7, 8, 15, 100}) neighbours.push_back(Chain(depth).Load().value());
  for (const cpu::Executable& code : neighbours) CHECK(PassesException(code));
}

TEST_CASE("code that takes the place of other code is unwound by its own records") {
  // A throw would not show a stale record, since an unwinder that is lost follows this file's frame pointers.
  static std::vector<std::vector<std::uintptr_t>> traces;
  const auto trace = [](void* /*frame*/, int /*x*/) {
    traces.emplace_back();
    _Unwind_Backtrace(
        [](_Unwind_Context* frame, void* /*state*/) {
          traces.back().push_back(_Unwind_GetIP(frame));
          return _URC_NO_REASON;
        },
        nullptr);
  };
  // Their instructions differ only in the frame's size.
  for (const Chain& chain : {Chain(1, 1000, trace), Chain(1, 2008, trace)}) chain.Load().value().Call<void(int)>(0);
  CHECK(traces.at(0).size() > 4);
  CHECK((traces.at(0) == traces.at(1)));
}

TEST_CASE("16,000 kernels that can throw need no registration and few mappings, and their pages are used again") {
  const Chain chain(1);
  const std::size_t mappings = MappingCount();
  std::vector<cpu::Executable> loaded;
  loaded.reserve(16'000);
  for (int i = 0; i < 16'000; ++i) loaded.push_back(chain.Load().value());
  CHECK(loaded.back().SizeBytes() == static_cast<std::size_t>(getpagesize()));
  CHECK(MappingCount() < mappings + 1000);
  for (std::size_t i = 0; i < loaded.size(); i += 97) CHECK((PassesException(loaded[i]) && LoaderKnowsLastCaller()));

  REQUIRE(PassesException(loaded.front()));
  const void* first = last_caller;
  loaded.clear();
  CHECK(PassesException(chain.Load().value()));
  CHECK(last_caller == first);
}

TEST_CASE("exceptions pass through code while other threads load and unload its neighbours") {
  const std::array chains{Chain(1, 200), Chain(1, 2008), Chain(9), Chain(20)};
  std::atomic<int> failures = 0;
  OnThreads(4, [&](int thread) {
    std::minstd_rand random(static_cast<unsigned>(thread) + 1);
    std::vector<cpu::Executable> loaded;
    for (int i = 0; i < 300; ++i) {
      loaded.push_back(chains[random() % chains.size()].Load().value());
      if (!PassesException(loaded.back()) || !PassesException(loaded[random() % loaded.size()])) ++failures;
      if (i % 3 != 0) loaded.erase(loaded.begin() + static_cast<std::ptrdiff_t>(random() % loaded.size()));
    }
  });
  CHECK(failures == 0);
}

TEST_CASE("a forked child throws through its parent's code, and loads and unloads without touching the parent") {
  const Chain chain(2);
  const Chain other(9);
  std::optional<cpu::Executable> inherited = chain.Load().value();
  const ChildResult child = InChild([&] {
    const bool passes = PassesException(*inherited);
    inherited.reset();
    return passes && PassesException(other.Load().value()) ? 0 : 1;
  });
  CHECK(child.exit_code == 0);
  CHECK(PassesException(*inherited));
}

TEST_CASE("a second copy of Hotforge finds the first one's arena, and takes other pages of it") {
  const Chain chain(1);
  REQUIRE(PassesException(chain.Load().value()));
  const cpu::detail::ArenaObject second = OpenArena();
  const std::size_t taken = second.taken.Take(1).value_or(0);
  const auto page_of_last_caller = [&] {
    return static_cast<std::size_t>((static_cast<const char*>(last_caller) - second.pages.data()) / getpagesize());
  };
  CHECK(page_of_last_caller() == taken);
  CHECK(PassesException(chain.Load().value()));
  CHECK(page_of_last_caller() > taken);
  second.taken.Free(taken, 1);
}

TEST_CASE("while the arena is full, code is registered with the unwinders, or is not used") {
  const Chain chain(3);
  const cpu::detail::ArenaObject arena = OpenArena();
  std::vector<std::pair<std::size_t, std::size_t>> runs;
  for (std::size_t count = 1 << 16; count > 0; count /= 2) {
    while (const std::optional<std::size_t> first = arena.taken.Take(count)) runs.emplace_back(*first, count);
  }
  CheckOutsideArena(chain);
  for (const auto& [first, count] : runs) arena.taken.Free(first, count);
  CHECK((PassesException(chain.Load().value()) && LoaderKnowsLastCaller()));
}

// The rest run in a process of their own, which has no arena yet.

TEST_CASE("alone: until an arena can be made, code is registered with the unwinders, or is not used" *
          doctest::skip()) {
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit no_files{0, before.rlim_max};
  REQUIRE(setrlimit(RLIMIT_FSIZE, &no_files) == 0);
  CheckOutsideArena(Chain(3));
  setrlimit(RLIMIT_FSIZE, &before);
  CHECK((PassesException(Chain(3).Load().value()) && LoaderKnowsLastCaller()));
}

TEST_CASE("alone: a library's private unwinder passes through code that was loaded before it" * doctest::skip()) {
  static void (*throw_privately)(void*, int) = nullptr;
  cpu::Executable code = Chain(3, 200, [](void* frame, int x) { throw_privately(frame, x); }).Load().value();
  void* library = dlopen(std::getenv("HOTFORGE_TEST_PRIVATE_UNWINDER"), RTLD_NOW);
  REQUIRE(library != nullptr);
  throw_privately = reinterpret_cast<decltype(throw_privately)>(dlsym(library, "ThrowPrivately"));
  const auto catch_privately = reinterpret_cast<int (*)(void (*)(void*), void*)>(dlsym(library, "CatchPrivately"));
  CHECK(catch_privately([](void* state) { static_cast<cpu::Executable*>(state)->Call<void(int)>(7); }, &code) == 7);
}

}  // namespace
}  // namespace test::unwinding
