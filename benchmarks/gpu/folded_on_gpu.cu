// Usage: folded_on_gpu STORE [ARCHITECTURE...]   Checks kernels from FromKernel against the kernels as built, and times
// them against nvcc's. With architectures it only fills the store, for a machine that has a GPU and no LLVM.
#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <functional>
#include <hotforge/cuda/jit.hpp>
#include <hotforge/store/directory.hpp>
#include <memory>
#include <numeric>
#include <vector>

#include "../../examples/dataframe/evaluate.cuh"
#include "baselines.hpp"
#include "kernels.cuh"
#include "reduction.cuh"

namespace {

namespace hc = hotforge::cuda;
using hotforge::Const;

constexpr int kCount = 1 << 24;
constexpr std::size_t kOutputBytes = kCount * sizeof(double);

__constant__ float bias[2];
__device__ unsigned launches;

__global__ void AnyStencil(const float* x, float* y, int n, const float* taps, int count) {
  Stencil(x, y, n, taps, count);
}
__global__ void AnyProduct(const float* x, float* y, int n, int side) { Product(x, y, n, side); }
__global__ void AnyReduction(const float* x, float* y, int each) { Reduction(x, y, each); }
__global__ void Tiny(float* y, int n) {
  if (threadIdx.x == 0) ++launches;
  y[threadIdx.x] = bias[threadIdx.x % 2] + static_cast<float>(n);
}

void Must(const absl::Status& status) {
  if (!status.ok()) hotforge::detail::Abort(status.ToString());
}

/// Has the data on the GPU, if there is one, and runs each comparison.
class Bench {
 public:
  Bench(const hc::Backend& backend, const char* store, const hc::Device* device)
      : cache_(backend, hotforge::Strict{}, {.store = std::make_shared<hotforge::DirectoryStore>(store)}) {
    if (device == nullptr) return;
    stream_ = std::make_unique<hc::Stream>(hc::Stream::Create(*device).value());
    cudaMalloc(&out_, kOutputBytes);
    const dataframe::Lines lines(kCount);
    const void** next = table_.columns;
    for (const auto& column : lines.whole) *next++ = Uploaded(column);
    for (const auto& column : lines.real) *next++ = Uploaded(column);
    std::vector<float> numbers(lines.real[1].begin(), lines.real[1].end());
    numbers.resize(kCount + 8);
    numbers_ = Uploaded(numbers);
    const std::array biases{0.5F, 2.0F};
    cudaMemcpyToSymbol(bias, biases.data(), sizeof biases);
    cudaDeviceSynchronize();
  }

  void Run() {
    Query<double>("like Q1", dataframe::Charge(), by_nvcc::Charge);
    Query<bool>("like Q6", dataframe::IsDiscounted(), by_nvcc::IsDiscounted);
    Query<bool>("like Q19, with jumps", dataframe::IsPromoted(), by_nvcc::IsPromoted);
    auto* const y = static_cast<float*>(out_);
    const auto known = [&](auto kernel, unsigned blocks) {
      return [=, this] { kernel<<<blocks, 256, 0, stream_->handle()>>>(numbers_, y, kCount); };
    };
    const std::vector taps{TAPS};
    Row<AnyStencil, absl::Status(hc::Launch, const float*, float*, int, Const<std::vector<float>>, Const<int>)>(
        "stencil", "1.10", kCount / 256, known(by_nvcc::KnownStencil, kCount / 256), numbers_, y, kCount, taps, 7);
    Row<AnyProduct, absl::Status(hc::Launch, const float*, float*, int, Const<int>)>(
        "product", "1.10", kCount / 256, known(by_nvcc::KnownProduct, kCount / 256), numbers_, y, kCount,
        by_nvcc::kSide);
    constexpr int kBlocks = kCount / 256 / by_nvcc::kEach;
    Row<AnyReduction, absl::Status(hc::Launch, const float*, float*, Const<int>)>(
        "reduction", "1.10", kBlocks, known(by_nvcc::KnownReduction, kBlocks), numbers_, y, by_nvcc::kEach);
    Row<Tiny, absl::Status(hc::Launch, float*, Const<int>)>("shared variables", "", 1, nullptr, y, 3);
    if (!stream_) return;
    unsigned seen = 0;
    cudaMemcpyFromSymbol(&seen, launches, sizeof seen);
    Must(seen == 2 ? absl::OkStatus() : absl::InternalError("compiled code has its own copy of a variable"));
    Launches();
  }

 private:
  using Work = std::function<void()>;

  template <class T>
  static const T* Uploaded(const std::vector<T>& values) {
    T* copy = nullptr;
    cudaMalloc(&copy, values.size() * sizeof(T));
    cudaMemcpy(copy, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice);
    return copy;
  }

  /// Returns the ratio of the median times of 200 runs. Unless it `waits`, that is the host's time alone.
  double Ratio(const Work& ours, const Work& theirs, bool waits) {
    std::array<std::vector<std::chrono::duration<double>>, 2> times;
    for (std::size_t round = 0; round < 42; ++round) {
      const auto start = std::chrono::steady_clock::now();
      for (int run = 0; run < 200; ++run) (round % 2 == 0 ? ours : theirs)();
      if (waits) Must(stream_->Synchronize());
      times.at(round % 2).emplace_back(std::chrono::steady_clock::now() - start);
      Must(stream_->Synchronize());
    }
    for (auto& side : times) std::ranges::sort(side);
    return times[0][10] / times[1][10];
  }

  std::vector<char> OutputOf(const Work& work) {
    std::vector<char> bytes(kOutputBytes);
    Must(stream_->Fill(out_, 0, kOutputBytes));
    work();
    Must(stream_->CopyOut(bytes.data(), out_, kOutputBytes));
    Must(stream_->Synchronize());
    return bytes;
  }

  template <auto Kernel, class F, class... Arguments>
  void Row(const char* name, const char* target, int blocks, const Work& baseline, const Arguments&... arguments) {
    const auto program = cache_.Define<F>(name, hc::FromKernel<Kernel>());
    if (!stream_)
      return Must(program.WarmUp(std::array{program.Specialize({}, arguments...).value()}, {.store_only = true}));
    const hc::Launch launch{*stream_, {blocks}, {256}};
    const auto code = program.Get(launch, arguments...).value();
    const auto fallback = hc::FromKernel<Kernel>().template FallbackFor<F>();
    const Work compiled = [&] { Must(code(launch, arguments...)); };
    const Work as_built = [&] { Must(fallback(launch, arguments...)); };
    Must(OutputOf(compiled) == OutputOf(as_built) ? absl::OkStatus()
                                                  : absl::InternalError(name + std::string(": the bits differ")));
    if (!baseline) return;
    std::printf("%-22s time over nvcc's: as built %6.2f, compiled %5.2f  at most %s\n", name,
                Ratio(as_built, baseline, /*waits=*/true), Ratio(compiled, baseline, /*waits=*/true), target);
  }

  template <class Result>
  void Query(const char* name, const dataframe::Expression& expression,
             void (*by_hand)(dataframe::Table, Result*, std::int64_t)) {
    constexpr int kBlocks = 2048;
    const std::vector<dataframe::Instruction> code = expression.Compile();
    auto* const out = static_cast<Result*>(out_);
    const Work baseline = [&] { by_hand<<<kBlocks, 256, 0, stream_->handle()>>>(table_, out, kCount); };
    Row<dataframe::Evaluate<Result>, dataframe::Evaluation<Result>>(name, "1.05", kBlocks, baseline, table_, code,
                                                                    static_cast<int>(code.size()), out, kCount);
  }

  void Launches() {
    static hc::Jit<absl::Status(hc::Launch, float*, Const<int>), Tiny> tiny;
    cudaStream_t stream = stream_->handle();
    auto* const y = static_cast<float*>(out_);
    const double ratio =
        Ratio([&] { Must(tiny({stream, 1, 32}, y, 3)); }, [&] { Tiny<<<1, 32, 0, stream>>>(y, 3); }, /*waits=*/false);
    std::printf("The host's time for a launch, Jit / <<<>>>: %.2f  at most 1.05\n", ratio);
  }

  hotforge::Cache<hc::Backend> cache_;
  std::unique_ptr<hc::Stream> stream_;
  dataframe::Table table_{};
  const float* numbers_ = nullptr;
  void* out_ = nullptr;
};

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2) return std::puts("usage: folded_on_gpu STORE [ARCHITECTURE...]"), 2;
  for (const char* architecture : std::span(argv + 2, argv + argc))
    Bench(hc::Backend::CreateOffline({.architecture = architecture}).value(), argv[1], nullptr).Run();
  if (argc > 2) return 0;
  const absl::StatusOr<hc::Device> device = hc::Device::Open();
  if (!device.ok()) return std::printf("skipped: %s\n", device.status().ToString().c_str()), 77;
  Bench(hc::Backend::Create(*device).value(), argv[1], &*device).Run();
}
