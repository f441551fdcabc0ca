#include "folded.hpp"

#include <algorithm>
#include <vector>

#include "checks.hpp"
#include "compile/kernel_compiler.hpp"
#include "pipeline/device_steps.hpp"

namespace test::kernels {

Folded::Folded(const cuda::Source& source, const hotforge::Specialization& spec) {
  static const cuda::Backend kOffline = cuda::Backend::CreateOffline({.architecture = "sm_90"}).value();
  const cuda::Backend::Unit unit = cuda::Backend::Lower(source, spec).value();
  CHECK_OK(kOffline.Emit(unit, spec).status());
  hotforge::device::Job job = cuda::detail::JobFor(*unit, "sm_90").value();
  job.keeps_ir = true;
  kernel = job.kernel;
  code = hotforge::cpu::detail::CompileForDevice(job).value();
  job.constants.clear();
  job.block.clear();
  generic = hotforge::cpu::detail::CompileForDevice(job).value();
}

std::size_t Folded::Count(std::string_view in_ptx) const {
  std::size_t count = 0;
  for (std::size_t at = code.ptx.find(in_ptx); at != std::string::npos; at = code.ptx.find(in_ptx, at + 1)) ++count;
  return count;
}

void Folded::CheckSameBytes(std::span<std::byte> output, std::span<const void* const> arguments) const {
  std::vector<std::byte> expected(output.begin(), output.end());
  CHECK(Emulator(generic.ir, kernel, variables).Run(arguments));
  std::ranges::swap_ranges(expected, output);
  CHECK(Emulator(code.ir, kernel, variables).Run(arguments));
  CHECK_MESSAGE(std::ranges::equal(output, expected), code.ir);
}

}  // namespace test::kernels
