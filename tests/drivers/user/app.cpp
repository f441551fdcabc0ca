// Usage: app [STORE]   Prints Kernel(20, 3) from compiled code, and where that code came from. The test links many
// kernels with it.
#include <cstdio>
#include <cstdlib>
#include <hotforge/cpu/backend.hpp>
#include <hotforge/cpu/kernel.hpp>
#include <hotforge/hotforge.hpp>
#include <hotforge/store/directory.hpp>

extern "C" long Kernel(long x, long n);

int main(int argc, char** argv) {
  hotforge::Options options;
  if (argc > 1) options.store = std::make_shared<hotforge::DirectoryStore>(argv[1]);
  const hotforge::cpu::Options tools{.register_with_gdb = std::getenv("FOR_GDB") != nullptr,
                                     .register_with_perf = std::getenv("FOR_PERF") != nullptr};
  hotforge::Cache cache(hotforge::cpu::Backend::Create(tools).value(), hotforge::Strict{}, options);
  const auto result =
      cache.Define<long(long, hotforge::Const<long>)>("kernel", hotforge::cpu::FromKernel<Kernel>())(20, 3);
  if (!result.ok()) return std::puts(result.status().ToString().c_str()), 1;
  std::printf("%ld, %s\n", *result, cache.Stats().store_hits != 0 ? "loaded" : "compiled");
}
