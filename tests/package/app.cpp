// Usage: app DIRECTORY. Someone else's program: it specializes a kernel and keeps it in a store.
#include <cstdio>
#include <hotforge/cpu/backend.hpp>
#include <hotforge/cpu/kernel.hpp>
#include <hotforge/hotforge.hpp>
#include <hotforge/store/directory.hpp>

// OFFSET comes from the build, so the driver must get the build's flags too.
int Scale(int x, int by) { return x * by + OFFSET; }

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  hotforge::Cache cache(hotforge::cpu::Backend::Create().value(), hotforge::Strict{},
                        {.store = std::make_shared<hotforge::DirectoryStore>(argv[1])});
  const auto scale = cache.Define<int(int, hotforge::Const<int>)>("scale", hotforge::cpu::FromKernel<Scale>());
  const int result = scale(5, 8).value();
  std::printf("%d, compiled %lu, loaded %lu\n", result, cache.Stats().compiles, cache.Stats().store_hits);
}
