// What the toolkit's headers cost: in a first and a later compile, and in a record. It needs NVRTC, but no GPU.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <hotforge/cuda/backend.hpp>
#include <hotforge/hotforge.hpp>
#include <hotforge/store/directory.hpp>
#include <vector>

#include "support.hpp"

namespace {

namespace cuda = hotforge::cuda;
using Kernel = absl::Status(cuda::Launch, float*, hotforge::Const<int>);

double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

/// Returns the milliseconds that it takes to have one specialization in the store.
double Build(const cuda::Backend& backend, const std::shared_ptr<hotforge::Store>& store, const cuda::Source& source,
             int n) {
  const auto program = hotforge::Cache(backend, hotforge::Strict{}, {.store = store}).Define<Kernel>("kernel", source);
  const auto start = std::chrono::steady_clock::now();
  const absl::Status status =
      program.WarmUp(std::array{program.Specialize({}, nullptr, n).value()}, {.store_only = true});
  if (!status.ok()) hotforge::detail::Abort(status.ToString());
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

/// Each round has a new backend and store. A token ahead of the includes keeps them from being precompiled.
void Measure(const char* name, const std::string& text, const char* kernel) {
  std::vector<double> first;
  std::vector<double> later;
  std::vector<double> unprepared;
  std::vector<double> stored;
  std::size_t bytes = 0;
  for (int round = 0; round < 5; ++round) {
    const test::TemporaryDirectory folder;
    const auto store = std::make_shared<hotforge::DirectoryStore>(folder.path());
    const cuda::Backend backend = cuda::Backend::CreateOffline({.architecture = "sm_90"}).value();
    const cuda::Source source = cuda::FromCuda(text, kernel);
    first.push_back(Build(backend, store, source, 32));
    for (const int n : {64, 128, 256}) later.push_back(Build(backend, store, source, n));
    stored.push_back(Build(backend, store, source, 32));
    const std::string key = store->bytes().List().value().front().key;
    const std::string record = store->bytes().Get(key, hotforge::ByteStore::Access::kInspect).value().value_or("");
    bytes = record.size() - hotforge::detail::DecodeRecord(record, "").value().artifact.size();
    const cuda::Source whole = cuda::FromCuda("struct First;\n" + text, kernel);
    Build(backend, store, whole, 32);
    unprepared.push_back(Build(backend, store, whole, 64));
  }
  std::printf("%-26s %8.0f %8.0f %14.1f %20.1f %11.1f %12.1f\n", name, Median(first), Median(later),
              Median(first) / Median(later), Median(unprepared) / Median(later), Median(stored),
              static_cast<double>(bytes) / 1024);
}

/// Returns the seconds that a new backend takes to have 20 specializations in a new store.
double WarmUp(const cuda::Source& source, std::size_t threads) {
  const test::TemporaryDirectory folder;
  hotforge::Cache cache(cuda::Backend::CreateOffline({.architecture = "sm_90"}).value(), hotforge::Strict{},
                        {.store = std::make_shared<hotforge::DirectoryStore>(folder.path())});
  const auto program = cache.Define<Kernel>("kernel", source);
  std::vector<hotforge::Specialization> specs;
  for (int warps = 1; warps <= 20; ++warps) specs.push_back(program.Specialize({}, nullptr, 32 * warps).value());
  const auto start = std::chrono::steady_clock::now();
  const absl::Status status = program.WarmUp(specs, {.threads = threads, .store_only = true});
  if (!status.ok()) hotforge::detail::Abort(status.ToString());
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

int main() {
  const auto started = std::chrono::steady_clock::now();
  const auto backend = cuda::Backend::CreateOffline({.architecture = "sm_90"});
  if (!backend.ok()) return std::printf("skipped: %s\n", backend.status().ToString().c_str()), 77;
  std::printf("A process's first backend: %.1f ms\n",
              std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - started).count());
  std::printf("%-26s first ms later ms  first / later  unprepared / later  stored, ms  record, KiB\n",
              backend->Target()["compiler"].c_str());
  Measure("libcu++", R"(#include <cuda/std/type_traits>
    template <class T> __global__ void Scale(T* x, int n) { x[threadIdx.x] *= cuda::std::is_floating_point_v<T> ? n : 1; })",
          "Scale<float>");
  const std::string sum = R"( Sum(float* x, int) {
    using Reduce = cub::BlockReduce<float, kThreads>;
    __shared__ typename Reduce::TempStorage storage;
    const float sum = Reduce(storage).Sum(x[threadIdx.x]);
    if (threadIdx.x == 0) x[0] = sum;
  })";
  const std::string start = "#include <cub/block/block_reduce.cuh>\ntemplate <int kThreads> __global__ void";
  Measure("CUB", start + sum, "Sum<hotforge::arg2::value>");
  Measure("CUB, with launch bounds", start + " __launch_bounds__(kThreads)" + sum, "Sum<hotforge::arg2::value>");
  Measure("cuda_fp16.h", "#include <cuda_fp16.h>\n__global__ void F(__half* x, int n) { x[threadIdx.x] *= __half(n); }",
          "F");
  std::printf(
      "The targets are a ratio of at least 4 with libcu++ or CUB, and a record of at most 100 KiB beside its cubin.\n");
  const cuda::Source source = cuda::FromCuda(start + sum, "Sum<hotforge::arg2::value>");
  const double one = WarmUp(source, 1);
  const double two = WarmUp(source, 2);
  std::printf("Warming up 20 CUB kernels, one at a time / two at a time: %.1f / %.1f s = %.2f  at least 1.7\n", one,
              two, one / two);
}
