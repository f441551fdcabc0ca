// Plain timing, so that the program needs no library on the machine that has the GPU.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <hotforge/cuda/backend.hpp>
#include <hotforge/detail/build/identity.hpp>
#include <hotforge/hotforge.hpp>
#include <hotforge/policy/async.hpp>
#include <hotforge/store/directory.hpp>
#include <hotforge/stream/event_pool.hpp>
#include <numeric>
#include <vector>

#include "real_driver.hpp"
#include "support.hpp"

asm(".section .rodata\n.balign 64\n"
    "kByNvcc: .incbin \"" BY_NVCC
    "\"\n"
    "kKernelText: .incbin \"" KERNEL_TEXT "\"\n.byte 0\n.text");
extern "C" const char kByNvcc[], kKernelText[];

namespace {

namespace cuda = hotforge::cuda;
using hotforge::Const;
using Stencil = absl::Status(cuda::Launch, const float*, float*, int, Const<std::span<const float>>);
using Product = absl::Status(cuda::Launch, const float*, float*, int, Const<int>);
template <class Threads>
using Blocked = absl::Status(cuda::Launch, const float*, float*, int, Const<int>, Threads);
using Work = std::function<void()>;

constexpr std::array kTaps{0.03F, 0.11F, 0.22F, 0.28F, 0.21F, 0.12F, 0.04F};
constexpr int kCount = 1 << 22;

std::size_t allocations = 0;

cuda::Source SourceOf(const std::string& call, const std::string& last_parameter) {
  return cuda::FromCuda(
      kKernelText + ("__global__ void F(const float* x, float* y, int n" + last_parameter) + ") { " + call + "; }",
      "F");
}
cuda::Source StencilSource() { return SourceOf("Stencil(x, y, n, hotforge::arg4::values, hotforge::arg4::size)", ""); }

void Must(const absl::Status& status) {
  if (!status.ok()) hotforge::detail::Abort(status.ToString());
}

std::chrono::steady_clock::time_point Now() { return std::chrono::steady_clock::now(); }

double MillisecondsSince(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Now() - start).count();
}

/// Makes a backend and one call, with the context already made. Only a new process has yet to load NVRTC, so `main`
/// runs this in one, after it has filled the store.
void FirstCall(const cuda::Device& device, const char* folder, bool is_stored) {
  cuda::Stream stream = cuda::Stream::Create(device).value();
  const auto start = Now();
  hotforge::Cache cache(cuda::Backend::Create(device).value(), hotforge::Strict{},
                        {.store = std::make_shared<hotforge::DirectoryStore>(folder)});
  Must(cache.Define<Stencil>("stencil", StencilSource())({stream}, nullptr, nullptr, 0, kTaps));
  test::Require(cache.Stats().compiles == (is_stored ? 0 : 1), "use the store");
  if (is_stored) std::printf("set-up and first call from a store: %.1f ms  at most 10\n", MillisecondsSince(start));
}

/// Alternates the two, and prints the ratio of their median times for one `run`. `rest` is not timed.
void Compare(const char* what, const Work& a, const Work& b, int runs, const Work& rest, const char* target) {
  std::array<std::vector<double>, 2> times;
  for (std::size_t round = 0; round < 202; ++round) {
    const auto start = std::chrono::steady_clock::now();
    (round % 2 == 0 ? a : b)();
    times.at(round % 2).push_back(
        std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / runs);
    rest();
  }
  for (auto& side : times) std::ranges::sort(side);
  std::printf("%-58s %10.3f / %10.3f us = %7.2f  %s\n", what, times[0][50], times[1][50], times[0][50] / times[1][50],
              target);
}

void StoreAgainstNvrtc() {
  const test::TemporaryDirectory folder;
  const hotforge::Options options{.store = std::make_shared<hotforge::DirectoryStore>(folder.path())};
  const cuda::Backend backend = cuda::Backend::CreateOffline({.architecture = "sm_90"}).value();
  const cuda::Source source = StencilSource();
  const auto spec = hotforge::Signature<Stencil>::Specialize("stencil", {}, nullptr, nullptr, 0, kTaps).value();
  const auto identity_of = [&](const cuda::Backend::Unit& unit) {
    return hotforge::detail::IdentityOf(spec, backend.Fingerprint(unit), backend.Target(), "");
  };
  const auto unit = cuda::Backend::Lower(source, spec).value();
  options.store->Put({identity_of(unit), backend.Emit(unit, spec).value()}).value();
  const auto from_store = [&] {
    test::Require(options.store->Get(identity_of(*cuda::Backend::Lower(source, spec))).record.has_value(),
                  "find the cubin");
  };
  Compare(
      "NVRTC / lowering and reading the cubin from disk", [&] { Must(backend.Emit(unit, spec).status()); }, from_store,
      1, [] {}, "at least 100");
}

class OnGpu {
 public:
  explicit OnGpu(const cuda::Device& device) : device_(device) {
    MUST(DRIVER(cuCtxSetCurrent)(device.context()));
    MUST(DRIVER(cuModuleLoadData)(&module_, kByNvcc));
    std::vector<float> values(kCount + 8);
    std::iota(values.begin(), values.end(), 0.5F);
    Must(hotforge::Upload(stream_, x_.data(), values));
  }

  void Launches() {
    const auto cached = [&](cuda::Stream& stream) {
      return Repeated(
          [this, &stream] { Must(product_({stream, {1}, {256}}, x_.data<float>(), y_.data<float>(), 0, 8)); });
    };
    const Work bare = Repeated(Bare("KnownProduct", 0, 8));
    const Work rest = [&] { Must(stream_.Synchronize()); };
    Compare("host time of a cached launch / bare cuLaunchKernel", cached(stream_), bare, kRuns, rest, "at most 1.03");
    cuda::Stream capturable = cuda::Stream::Borrow(device_, raw_).value();
    Compare("  on a stream that may be captured", cached(capturable), bare, kRuns, rest, "");
  }

  void Kernels() {
    const cuda::Launch launch{stream_, {kCount / 256}, {256}};
    const auto stencil = cache_.Define<Stencil>("stencil", StencilSource());
    Kernel("Stencil", 7, [&] { Must(stencil(launch, x_.data<float>(), y_.data<float>(), kCount, kTaps)); });
    Kernel("Product", 8, [&] { Must(product_(launch, x_.data<float>(), y_.data<float>(), kCount, 8)); });
    const std::string text =
        "__global__ void F(const float* __restrict__ x, float* __restrict__ y, int n, int levels) { COLUMNS(levels) }";
    const auto columns = cache_.Define<Product>("columns", cuda::FromCuda(kKernelText + text, "F"));
    Kernel("Columns", 16, [&] { Must(columns(launch, x_.data<float>(), y_.data<float>(), kCount, 16)); });
  }

  /// The slowest ready launch, while a build ends in the background and another stream has half a second of work.
  void BackgroundLoad() {
    hotforge::Cache cache(cuda::Backend::Create(device_).value(), hotforge::Async{hotforge::Strict{}});
    const auto spin = cache.Define<absl::Status(cuda::Launch, Const<int>, int)>(
        "spin",
        cuda::FromCuda(
            "__global__ void F(int k, int n) { for (long long end = clock64() + n + k; clock64() < end;) {} }", "F"),
        [](cuda::Launch, int, int) { return absl::OkStatus(); });
    cuda::Stream idle = cuda::Stream::Create(device_).value();
    Must(spin.Get({}, 0, 0).status());
    for (int i = 0; i < 250; ++i) Must(spin({stream_}, 0, 4'000'000));
    Must(spin({idle}, 1, 0));
    double slowest = 0;
    for (const auto start = Now(); MillisecondsSince(start) < 400; Must(idle.Synchronize())) {
      const auto before = Now();
      Must(spin({idle}, 0, 0));
      slowest = std::max(slowest, MillisecondsSince(before));
    }
    Must(stream_.Synchronize());
    std::printf("slowest ready launch beside a background build: %.2f ms\n", slowest);
  }

  void Tuned() {
    cuda::Source source = SourceOf("Product(x, y, n, side)", ", int side, int");
    source.tiling = [](const hotforge::Specialization& spec) {
      return cuda::Tiling{.tile = {spec.Constant<int>(5)}, .block = {spec.Constant<int>(5)}};
    };
    const auto call = [this](const auto& program, int threads) {
      return [this, program, threads] {
        Must(program({stream_, {kCount}}, x_.data<float>(), y_.data<float>(), kCount, 8, threads));
      };
    };
    const Work tuned =
        Finished(call(cache_.Define<Blocked<hotforge::Tuned<int, 32, 128, 256, 1024>>>("tuned", source), 32));
    for (int round = 0; round < 100; ++round) tuned();
    const auto fixed = cache_.Define<Blocked<Const<int>>>("fixed", source);
    for (const int threads : {32, 128, 256, 1024}) {
      Compare(("Product: tuned / " + std::to_string(threads) + " threads").c_str(), tuned,
              Finished(call(fixed, threads)), kRuns, [] {}, "at most 1.05");
    }
  }

  void Events() {
    const hotforge::EventPool pool(stream_);
    Must(pool.Allocate(stream_).status());
    allocations = 0;
    for (int i = 0; i < 1000; ++i) Must(pool.Allocate(stream_).status());
    std::printf("allocations in taking and returning a pooled event 1,000 times: %zu\n", allocations);
  }

 private:
  static constexpr int kRuns = 200;

  static Work Repeated(const std::invocable auto& once) {
    return [once] {
      for (int i = 0; i < kRuns; ++i) once();
    };
  }

  Work Finished(const Work& once) {
    return [this, many = Repeated(once)] { many(), Must(stream_.Synchronize()); };
  }

  Work Bare(const std::string& name, int count, int last) {
    CUfunction function = nullptr;
    MUST(DRIVER(cuModuleGetFunction)(&function, module_, name.c_str()));
    return
        [function, count, last, launch = DRIVER(cuLaunchKernel), x = x_.data(), y = y_.data(), raw = raw_]() mutable {
          std::array<void*, 4> arguments{static_cast<void*>(&x), static_cast<void*>(&y), &count, &last};
          MUST(launch(function, static_cast<unsigned>(std::max(count / 256, 1)), 1, 1, 256, 1, 1, 0, raw,
                      arguments.data(), nullptr));
        };
  }

  std::vector<float> ResultOf(const Work& work) {
    std::vector<float> values(kCount);
    Must(stream_.Fill(y_.data(), 0, y_.size()));
    work();
    Must(stream_.CopyOut(values.data(), y_.data(), y_.size()));
    Must(stream_.Synchronize());
    return values;
  }

  void Kernel(const std::string& name, int constant, const Work& specialized) {
    const Work known = Bare("Known" + name, kCount, constant);
    const Work generic = Bare("Generic" + name, kCount, constant);
    test::Require(ResultOf(specialized) == ResultOf(known) && ResultOf(generic) == ResultOf(known),
                  "get equal results");
    Compare((name + ": specialized / nvcc with the constants").c_str(), Finished(specialized), Finished(known), kRuns,
            [] {}, "at most 1.05");
    Compare((name + ": generic / specialized").c_str(), Finished(generic), Finished(specialized), kRuns, [] {}, "");
  }

  cuda::Device device_;
  cuda::Stream stream_ = cuda::Stream::Create(device_).value();
  CUstream raw_ = stream_.handle(cuda::Stream::Capture::kNever);
  cuda::Buffer x_ = device_.Allocate((kCount + 8) * sizeof(float)).value();
  cuda::Buffer y_ = device_.Allocate(kCount * sizeof(float)).value();
  hotforge::Cache<cuda::Backend> cache_{cuda::Backend::Create(device_).value()};
  hotforge::Program<cuda::Backend, Product> product_ =
      cache_.Define<Product>("product", SourceOf("Product(x, y, n, side)", ", int side"));
  CUmodule module_ = nullptr;
};

}  // namespace

[[gnu::noinline]] void* operator new(std::size_t size) {
  std::atomic_ref(allocations).fetch_add(1, std::memory_order_relaxed);
  return std::malloc(size);
}
[[gnu::noinline]] void operator delete(void* block) noexcept { std::free(block); }
[[gnu::noinline]] void operator delete(void* block, std::size_t /*size*/) noexcept { std::free(block); }

int main(int argc, char** argv) {
  if (argc == 2) return FirstCall(cuda::Device::Open().value(), argv[1], /*is_stored=*/true), 0;
  StoreAgainstNvrtc();
  const auto device = cuda::Device::Open();
  if (!device.ok()) {
    std::printf("the rest is skipped: %s\n", device.status().ToString().c_str());
    return 77;
  }
  std::printf("on %s\n", device->name().c_str());
  OnGpu gpu(*device);
  gpu.Launches();
  gpu.Kernels();
  gpu.Tuned();
  gpu.Events();
  gpu.BackgroundLoad();
  const test::TemporaryDirectory folder;
  FirstCall(*device, folder.path().c_str(), /*is_stored=*/false);
  std::fflush(stdout);
  return test::ExitCodeOf(test::Spawn([&] { return test::Exec({"/proc/self/exe", folder.path()}); }));
}
