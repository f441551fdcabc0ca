// Usage: warm_start STORE [--memory]. This is a whole process that makes one call of stored code, for the benchmark
// `isolation`. With the flag, it prints the most KiB that it has had resident.
#include <cstdio>
#include <fstream>
#include <hotforge/cpu/backend.hpp>
#include <hotforge/cpu/kernel.hpp>
#include <hotforge/hotforge.hpp>
#include <hotforge/store/directory.hpp>

#include "kernels.hpp"

int main(int argc, char** argv) {
  namespace cpu = hotforge::cpu;
  if (argc < 2) return 2;
  hotforge::Cache cache(cpu::Backend::Create().value(), hotforge::Strict{},
                        {.store = std::make_shared<hotforge::DirectoryStore>(argv[1])});
  const auto convolve = cache.Define<void(const float*, float*, std::size_t, hotforge::Const<std::span<const float>>)>(
      "convolve", cpu::FromKernel<bench::Convolve>());
  if (!convolve(nullptr, nullptr, 0, bench::kTaps).ok()) return 2;
  if (argc > 2) {
    std::ifstream status("/proc/self/status");
    std::string word;
    while (status >> word && word != "VmHWM:") continue;
    status >> word;
    std::puts(word.c_str());
  }
  return static_cast<int>(cache.Stats().compiles);
}
