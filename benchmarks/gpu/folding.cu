// What FromKernel makes of an interpreter, and how long a new signature takes. It needs NVRTC, but no GPU.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <hotforge/cuda/backend.hpp>
#include <hotforge/cuda/kernel.hpp>
#include <vector>

#include "../../examples/dataframe/evaluate.cuh"
#include "../../examples/dataframe/queries.hpp"
#include "reduction.cuh"

namespace by_hand {
#include "by_hand.cuh"
}  // namespace by_hand

namespace {

namespace hc = hotforge::cuda;

hc::Backend BackendFor(const char* architecture) {
  return hc::Backend::CreateOffline({.architecture = architecture}).value();
}

template <class F, class... Arguments>
std::string Emit(const hc::Backend& backend, const hc::Source& source, const Arguments&... arguments) {
  const auto spec = hotforge::Signature<F>::Specialize("kernel", {}, arguments...).value();
  return backend.Emit(backend.Lower(source, spec).value(), spec).value();
}

template <auto Kernel, class F, class... Arguments>
std::string Emit(const hc::Backend& backend, const Arguments&... arguments) {
  return Emit<F>(backend, hc::FromKernel<Kernel>().template For<F>(), arguments...);
}

double Milliseconds(const auto& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

template <class Result, auto ByHand>
void CompareStatements(const char* name, const dataframe::Expression& expression) {
  using dataframe::Table;
  using Generic = absl::Status(hc::Launch, Table, const dataframe::Instruction*, int, Result*, std::int64_t);
  static const hc::Backend kToPtx = BackendFor("compute_90");
  static const hc::Backend kToCubin = BackendFor("sm_90");
  const std::vector<dataframe::Instruction> code = expression.Compile();
  const auto fold = [&](const hc::Backend& backend) {
    return Emit<dataframe::Evaluate<Result>, dataframe::Evaluation<Result>>(backend, Table(), code,
                                                                            static_cast<int>(code.size()), nullptr, 0);
  };
  const auto statements = [](const std::string& ptx) { return std::ranges::count(ptx, ';'); };
  std::vector<double> times(9);
  for (double& time : times) time = Milliseconds([&] { fold(kToCubin); });
  std::printf(
      "%-24s %12zu %8td %7td %8td %11.0f\n", name, code.size(),
      statements(Emit<dataframe::Evaluate<Result>, Generic>(kToPtx, Table(), nullptr, 0, nullptr, 0)),
      statements(fold(kToPtx)),
      statements(Emit<ByHand, absl::Status(hc::Launch, Table, Result*, std::int64_t)>(kToPtx, Table(), nullptr, 0)),
      Median(times));
}

__global__ void Reduce(const float* x, float* y, int each) { Reduction(x, y, each); }

/// NVRTC has precompiled its headers after the first signature, and the median leaves that one out.
void CompareWithNvrtc() {
  using Type = absl::Status(hc::Launch, const float*, float*, hotforge::Const<int>);
  const hc::Backend backend = BackendFor("sm_90");
  hc::Source text = hc::FromCuda(
      "#include \"reduction.cuh\"\n__global__ void Reduce(const float* x, float* y, int each) { Reduction(x, y, each); "
      "}",
      "Reduce");
  text.include_directories = {SOURCE_FOLDER};
  std::vector<double> by_nvrtc;
  std::vector<double> by_llvm;
  for (int each = 2; each < 17; ++each) {
    by_nvrtc.push_back(Milliseconds([&] { Emit<Type>(backend, text, nullptr, nullptr, each); }));
    by_llvm.push_back(Milliseconds([&] { Emit<Reduce, Type>(backend, nullptr, nullptr, each); }));
  }
  std::printf("A new signature with CUB, FromCuda / FromKernel: %.0f / %.0f ms = %.1f  at least 3\n", Median(by_nvrtc),
              Median(by_llvm), Median(by_nvrtc) / Median(by_llvm));
}

}  // namespace

int main() {
  std::puts("Statements of PTX        instructions  generic  folded  by hand  compile, ms");
  CompareStatements<double, by_hand::Charge>("like Q1", dataframe::Charge());
  CompareStatements<bool, by_hand::IsDiscounted>("like Q6", dataframe::IsDiscounted());
  CompareStatements<bool, by_hand::IsPromoted>("like Q19, with jumps", dataframe::IsPromoted());
  CompareWithNvrtc();
}
