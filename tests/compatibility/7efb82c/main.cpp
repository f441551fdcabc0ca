// One program holds the part for each installed package, because one file compiles far sooner than five.
// Usage: main PART ARGUMENT
#include <string_view>

#include "core.hpp"
#ifdef WITH_STORE
#include "store.hpp"
#endif
#ifdef WITH_REDIS
#include "redis.hpp"
#endif
#ifdef WITH_CPU
#include "cpu.hpp"
#endif
#ifdef WITH_CUDA
#include "cuda.hpp"
#endif

long HostZero() { return 0; }

int main(int argc, char** argv) {
  Check(argc == 3);
  const std::string_view part = argv[1];
  if (part == "core") {
    core_part::Run();
#ifdef WITH_STORE
  } else if (part == "store") {
    store_part::Run(argv[2]);
  } else if (part == "write-records") {
    store_part::CallEverything(argv[2], /*writing=*/true);
#endif
#ifdef WITH_REDIS
  } else if (part == "redis") {
    redis_part::Run(argv[2]);
#endif
#ifdef WITH_CPU
  } else if (part == "cpu") {
    cpu_part::Run(argv[2]);
#endif
#ifdef WITH_CUDA
  } else if (part == "cuda") {
    cuda_part::Run(argv[2]);
#endif
  } else {
    Check(false);
  }
}
