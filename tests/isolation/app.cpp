// Usage: app STORE COMPILER [LIBRARY]. It is linked with each of the two packages, and says where its code came from.
#include <dlfcn.h>

#include <cstdio>
#include <fstream>
#include <hotforge/cpu/backend.hpp>
#include <hotforge/cpu/kernel.hpp>
#include <hotforge/hotforge.hpp>
#include <hotforge/store/directory.hpp>
#include <sstream>

#include "../cpu/kernels.hpp"

int main(int argc, char** argv) {
  namespace cpu = hotforge::cpu;
  if (argc < 3 || (argc > 3 && dlopen(argv[3], RTLD_NOW | RTLD_GLOBAL) == nullptr)) return 2;
  hotforge::Cache cache(cpu::Backend::Create({.compiler = argv[2]}).value(), hotforge::Strict{},
                        {.store = std::make_shared<hotforge::DirectoryStore>(argv[1])});
  const auto kernel = cache.Define<int(hotforge::Const<int>)>("kernel", cpu::FromKernel<kernels::CallOtherFile>());
  const auto module = cache.Define<int()>("module", cpu::FromModule("define i32 @f() { ret i32 3 }", "f"));
  const absl::StatusOr<int> three = module();
  if (!three.ok()) return std::puts(three.status().ToString().c_str()), 1;
  const int result = kernel(*three).value();
  const std::string maps = (std::ostringstream() << std::ifstream("/proc/self/maps").rdbuf()).str();
  std::printf("%d, compiled %lu, loaded %lu, %s LLVM\n", result, cache.Stats().compiles, cache.Stats().store_hits,
              maps.find("libLLVM") != std::string::npos ? "with" : "without");
}
