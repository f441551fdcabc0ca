#pragma once

#include <array>
#include <hotforge/cuda/backend.hpp>
#include <hotforge/cuda/kernel.hpp>
#include <map>
#include <string>
#include <string_view>

#include "device/job.hpp"
#include "emulator.hpp"

namespace test::kernels {

namespace cuda = hotforge::cuda;
using cuda::Launch;
using hotforge::Const;

/// A kernel's code with one signature's constants, and with none.
struct Folded {
  /// It also has NVRTC's `ptxas` assemble the first.
  Folded(const cuda::Source& source, const hotforge::Specialization& spec);

  template <auto Kernel, hotforge::FunctionType F, class... Arguments>
  static Folded Of(const Launch& launch, const Arguments&... arguments) {
    return {cuda::FromKernel<Kernel>().template For<F>(),
            hotforge::Signature<F>::Specialize("test", launch, arguments...).value()};
  }

  [[nodiscard]] std::size_t Count(std::string_view in_ptx) const;

  /// Emulates both with the kernel's own arguments, among which is `output.data()`, and checks that they leave the same
  /// there. They start from the same contents.
  template <class Output, class... Arguments>
  void CheckSame(Output& output, const Arguments&... arguments) const {
    CheckSameBytes(std::as_writable_bytes(std::span(output)),
                   std::array<const void*, sizeof...(Arguments)>{static_cast<const void*>(&arguments)...});
  }
  void CheckSameBytes(std::span<std::byte> output, std::span<const void* const> arguments) const;

  std::string kernel;
  hotforge::device::Code code;
  hotforge::device::Code generic;
  std::map<std::string, void*> variables;  // The emulator takes these.
};

}  // namespace test::kernels
