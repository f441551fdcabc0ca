// Fills a store for a fleet, on a machine with no GPU. Usage: precompile DIRECTORY ARCHITECTURE...
#include <cstdio>
#include <hotforge/store/directory.hpp>
#include <vector>

#include "scale.hpp"

int main(int argc, char** argv) {
  if (argc < 3) return ExitCodeFor(absl::InvalidArgumentError("usage: precompile DIRECTORY sm_80 sm_90 ..."));
  const hotforge::Options options{.store = std::make_shared<hotforge::DirectoryStore>(argv[1])};
  for (const char* architecture : std::span(argv + 2, argv + argc)) {
    auto backend = hotforge::cuda::Backend::CreateOffline({.architecture = architecture});
    if (!backend.ok()) return ExitCodeFor(backend.status());
    hotforge::Cache cache(*std::move(backend), hotforge::Strict{}, options);
    const auto scale = cache.Define<Scale>("scale", ScaleSource());

    std::vector<hotforge::Specialization> specs;
    for (const std::int64_t count : {256, 1000, 4096})
      specs.push_back(scale.Specialize({}, {nullptr, {count}}, 3).value());
    if (const absl::Status status = scale.WarmUp(specs, {.store_only = true}); !status.ok()) return ExitCodeFor(status);
    std::printf("%s: %lu compiled, %lu already stored\n", architecture, cache.Stats().compiles,
                cache.Stats().store_hits);
  }
}
