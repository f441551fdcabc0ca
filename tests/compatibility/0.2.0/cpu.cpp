// Usage: cpu DIRECTORY [COMPILER]. It uses what version 0.2.0 added to the CPU backend, and a driver must build it.
#include <hotforge/cpu/jit.hpp>
#include <hotforge/hotforge.hpp>
#include <hotforge/store/directory.hpp>

#include "../7efb82c/check.hpp"

namespace cpu = hotforge::cpu;
using hotforge::Const;

extern "C" long Triple(long x);

struct Link {
  long value;
  const Link* next;
  long calls = 0;

  long Sum(long x) const { return Triple(value) * x + (next != nullptr ? next->Sum(x) : calls); }
  friend void HotforgeConstants(hotforge::Constants& keep, const Link& link) { keep(link.value, link.next); }
};

static long Product(long x, int by) { return x * by; }
static cpu::Jit<long(long, Const<int>), Product> product;

int main(int argc, char** argv) {
  cpu::Options options;
  options.max_specialized_instructions = 50'000;
  options.isolate = argc > 2;
  if (argc > 2) options.compiler = argv[2];
  options.compile_timeout = std::chrono::minutes(5);
  options.max_compiler_bytes = std::size_t{4} << 30;

  cpu::JitOptions jit{.cache = {.max_entries = 10}, .backend = options, .policy = {.max_outstanding = 2}};
  jit.policy.inner.compile_guess = std::chrono::nanoseconds(0);
  CheckOk(cpu::SetJitOptions(jit));
  Check(product(6, 7) == 42);
  cpu::JitCache* shared = cpu::GetJitCache();
  shared->Drain();
  Check(product(6, 7) == 42 && shared->Stats().compiles == 1 && !cpu::SetJitOptions(jit).ok());

  hotforge::Cache cache(Must(cpu::Backend::Create(options)),
                        {.store = std::make_shared<hotforge::DirectoryStore>(argv[1])});
  const Link last{2, nullptr, 100};
  const auto sum = Must(cache.Define<long(Const<Link>, long)>("sum", cpu::FromKernel<&Link::Sum>()).Get({1, &last}, 0));
  Check(sum({1, &last}, 5) == 145);
  const std::string& not_folded = sum.executable().not_folded();
  Check(!not_folded.empty());
  const auto plus = cache.Define<long(Const<int>)>("plus", cpu::FromLambda([argc](int x) -> long { return x + argc; }));
  Check(Must(plus(40)) == 40 + argc);
}
