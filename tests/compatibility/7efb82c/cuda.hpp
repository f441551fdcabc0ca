// Uses the package `hotforge-cuda`. It compiles with NVRTC where that is installed, and launches where there is a GPU.
// With WITH_STORE, it also stores a kernel in the directory that `Run` is given.
#pragma once

#include <array>
#include <cstdio>
#include <hotforge/cuda/backend.hpp>
#include <hotforge/cuda/device.hpp>
#include <hotforge/cuda/executable.hpp>
#include <hotforge/cuda/source.hpp>
#include <hotforge/cuda/stream.hpp>
#include <hotforge/hotforge.hpp>
#include <string>
#include <vector>
#ifdef WITH_STORE
#include <hotforge/store/directory.hpp>
#endif

#include "check.hpp"

namespace cuda_part {

namespace cuda = hotforge::cuda;
using Fill = absl::Status(cuda::Launch, hotforge::Shaped<int, 1>, hotforge::Const<int>,
                          hotforge::Const<std::span<const int>>);
constexpr std::array kTaps{10, 20};

static_assert(hotforge::PersistentBackend<cuda::Backend> && std::same_as<cuda::Backend::Executable, cuda::Executable>);
static_assert(hotforge::TimedStream<cuda::Stream> && hotforge::AllocatingStream<cuda::Stream>);
static_assert(std::same_as<cuda::Stream::Event, cuda::Event>);

/// The assertions in the kernel make a compile show that each documented constant has its value.
inline cuda::Source FillSource() {
  cuda::Source source = cuda::FromCuda(R"(
    #include "bias.h"
    static_assert(hotforge::arg1::rank == 1 && hotforge::arg1::extents[0] == 4);
    static_assert(hotforge::arg1::known && hotforge::arg1::known_extents[0] == 4);
    static_assert(hotforge::arg2::value == 7 && hotforge::arg2::known);
    static_assert(hotforge::arg3::size == 2 && hotforge::arg3::values[1] == 20);
    template <int kValue>
    __global__ void Fill(hotforge::View<int, 1> out, int given) {
      if (threadIdx.x >= hotforge::arg1::extent_or(0, out.extents[0])) return;
      out.data[threadIdx.x] = kValue + hotforge::arg2::value_or(given) + kBias + STEP * threadIdx.x;
    })",
                                       "Fill<hotforge::arg2::value>");
  source.headers = {{"bias.h", "constexpr int kBias = 100;"}};
  source.include_directories = {};
  source.shared_memory_carveout = 50;
  return source;
}

inline void SourcesHoldTheirText(const hotforge::Specialization& spec) {
  const auto write = [](const hotforge::Specialization& given) -> absl::StatusOr<std::string> { return given.name(); };
  const cuda::Source written = cuda::FromCuda(write, "Kernel");
  Check(Must(written.write(spec)) == "fill" && written.kernel == "Kernel" && !written.is_ptx);
  Check(cuda::FromPtx(write, "entry").is_ptx && Must(cuda::FromPtx("text", "entry").write(spec)) == "text");
  const cuda::Launch launch{
      .stream = cuda::StreamRef(), .grid = cuda::Dim3{.x = 2, .y = 3, .z = 4}, .block = {32}, .shared_bytes = 0};
  Check(launch.stream.get() == nullptr && launch.block.y == 1);
}

inline void CompilesWithNoGpu(const cuda::Backend& backend, const hotforge::Specialization& spec) {
  cuda::Backend::Unit unit = Must(backend.Lower(FillSource(), spec));
  Check(!backend.Fingerprint(unit).empty() && !backend.Target().empty());
  const hotforge::Artifact artifact = Must(backend.Emit(unit, spec));
  Check(!artifact.empty() && !backend.Load(artifact, spec).ok());
}

#ifdef WITH_STORE
inline void FillsAStore(const cuda::Backend& backend, const char* directory) {
  for (const bool first : {true, false}) {
    hotforge::Cache cache(backend, hotforge::Strict{},
                          {.store = std::make_shared<hotforge::DirectoryStore>(directory)});
    const auto fill = cache.Define<Fill>("fill", FillSource());
    const std::vector specs{Must(fill.Specialize({}, {nullptr, {4}}, 7, kTaps))};
    CheckOk(fill.WarmUp(specs, {.store_only = true}));
    Check(cache.Stats().compiles == (first ? 1 : 0) && cache.Stats().entries == 0);
  }
}
#endif

inline void Launches(const cuda::Device& device) {
  Check(!device.name().empty() && device.compute_capability() > 0);
  Check(Must(cuda::Device::Borrow(device.context())).context() == device.context());
  hotforge::Cache cache(Must(cuda::Backend::Create(device, {.flags = {"-DSTEP=2"}})));
  const auto fill = cache.Define<Fill>("fill", FillSource());
  const cuda::Buffer memory = Must(device.Allocate(4 * sizeof(int)));
  cuda::Stream owner = Must(cuda::Stream::Create(device));
  cuda::Stream stream =
      Must(cuda::Stream::Borrow(device, owner.handle(cuda::Stream::Capture::kNever), cuda::Stream::Capture::kPossible));
  const cuda::Buffer copy = Must(stream.Allocate(memory.size()));
  Check(!stream.IsCapturing() && stream.device_id() == owner.device_id());

  const int first = 5;
  std::array<int, 4> out{};
  bool called = false;
  cuda::Event start = Must(stream.CreateTimingEvent());
  cuda::Event end = Must(stream.CreateTimingEvent());
  cuda::Event done = Must(stream.CreateEvent());
  CheckOk(stream.Record(start));
  CheckOk(fill({stream, {1}, {32}}, {memory.data<int>(), {4}}, 7, kTaps));
  CheckOk(stream.Record(end));
  CheckOk(stream.CopyWithin(copy.data(), memory.data(), memory.size()));
  CheckOk(stream.CopyIn(copy.data(), &first, sizeof first));
  CheckOk(stream.Fill(copy.data<int>() + 1, 0, sizeof(int)));
  CheckOk(stream.CopyOut(out.data(), copy.data(), sizeof out));
  CheckOk(stream.Then([&called](const absl::Status& status) { called = status.ok(); }));
  CheckOk(stream.Record(done));
  CheckOk(owner.WaitFor(done));
  CheckOk(done.Synchronize());
  CheckOk(stream.Synchronize());
  Check(out == std::array{5, 0, 118, 120} && called && Must(done.Query()) && Must(end.Since(start)).count() >= 0);
  const auto lease = Must(fill.Get({}, {nullptr, {4}}, 7, kTaps));
  Check(lease.executable().SizeBytes() > 0);
  device.Collect();
}

inline void Run([[maybe_unused]] const char* directory) {
  const hotforge::Specialization spec =
      Must(hotforge::Signature<Fill>::Specialize("fill", {}, {nullptr, {4}}, 7, kTaps));
  SourcesHoldTheirText(spec);

  const auto offline = cuda::Backend::CreateOffline(
      cuda::Options{.architecture = "sm_90", .fast_math = false, .contract = true, .flags = {"-DSTEP=2"}});
  if (absl::IsNotFound(offline.status())) {
    std::puts("SKIP CUDA compiles and launches: NVRTC is not installed");
    return;
  }
  CompilesWithNoGpu(Must(offline), spec);
#ifdef WITH_STORE
  FillsAStore(Must(offline), directory);
#endif

  const auto device = cuda::Device::Open(0);
  if (!device.ok()) {
    std::printf("SKIP CUDA launches: %s\n", device.status().ToString().c_str());
    return;
  }
  Launches(*device);
  device->Abandon();
  Check(!device->Allocate(4).ok());
}

}  // namespace cuda_part
