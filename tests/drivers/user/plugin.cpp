// A shared object with a Jit whose code uses its statics. With WITH_MAIN, it is a program that opens and closes that
// shared object, and has a Jit of its own.
#include <dlfcn.h>

#include <cstdio>
#include <hotforge/cpu/jit.hpp>

namespace {

long total = 0;
long Add(long amount) { return 10 * (total += amount) + __builtin_constant_p(amount); }
const hotforge::cpu::Jit<long(hotforge::Const<long>), Add> kAdd;

/// A Jit works while statics are made and destroyed too.
struct CallsAtTheEnd {
  ~CallsAtTheEnd() { kAdd(2); }
} calls_at_the_end;

}  // namespace

extern "C" long AddTwice() {
  hotforge::cpu::SetJitOptions({.policy = {.inner = {.compile_guess = {}}}}).IgnoreError();
  kAdd(1);
  hotforge::cpu::GetJitCache()->Drain();
  return kAdd(1);
}

#ifdef WITH_MAIN
int main(int /*argc*/, char** argv) {
  std::printf("%ld", AddTwice());
  for (int round = 0; round < 2; ++round) {
    void* plugin = dlopen(argv[1], RTLD_NOW);
    std::printf(" %ld", reinterpret_cast<long (*)()>(dlsym(plugin, "AddTwice"))());
    std::printf("/%zu", hotforge::cpu::GetJitCache()->StatsByProgram().size());
    dlclose(plugin);
    std::printf("/%zu", hotforge::cpu::GetJitCache()->StatsByProgram().size());
  }
}
#endif
