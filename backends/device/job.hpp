#pragma once

#include <cstdint>
#include <hotforge/detail/key/facts_of_key.hpp>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "child/compiler_program.hpp"
#include "child/facts_on_wire.hpp"
#include "device_digest.hpp"

// This is what the messages of child/messages.hpp hold when hotforge-compiler specializes a kernel for the CUDA
// backend. There are no questions.
namespace hotforge::device {

inline child::CompilerProgram CompilerProgram(std::string build_folder = "") {
  return {"hotforge-compiler",     HOTFORGE_DEVICE_DIGEST, "cuda::Options",
          std::move(build_folder), "--for-cuda",           "kernel_compiler"};
}

/// One kernel to specialize. It borrows its strings.
struct Job {
  std::string_view driver_release{};
  std::string_view compressed_bitcode{};
  std::uint64_t bitcode_bytes = 0;
  std::string_view kernel{};
  /// The key is a position among the kernel's parameters. The first node is what a pointer points to, or else the
  /// parameter itself.
  std::map<std::uint32_t, hotforge::detail::ConstantFacts> constants{};
  std::vector<std::int64_t> block{};  // It is empty unless each launch has this size of block.
  bool keeps_ir = false;
};

/// The specialized kernel, which has the name and the parameters of the original. It is a plain value.
struct Code {
  std::string ptx{};
  std::vector<std::string> imports{};              // These are the names of the variables in `kImportTable`.
  std::vector<std::uint32_t> unread_parameters{};  // A launch may pass anything for these.
  std::string not_folded{};                        // It has a remark on each line.
  std::string warning{};
  std::string ir{};
};

}  // namespace hotforge::device

namespace hotforge::wire {

template <>
inline constexpr std::tuple kMembers<device::Job>{&device::Job::driver_release, &device::Job::compressed_bitcode,
                                                  &device::Job::bitcode_bytes,  &device::Job::kernel,
                                                  &device::Job::constants,      &device::Job::block,
                                                  &device::Job::keeps_ir};
template <>
inline constexpr std::tuple kMembers<device::Code>{
    &device::Code::ptx,        &device::Code::imports, &device::Code::unread_parameters,
    &device::Code::not_folded, &device::Code::warning, &device::Code::ir};

}  // namespace hotforge::wire
