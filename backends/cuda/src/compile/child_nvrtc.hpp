#pragma once

#include <absl/status/statusor.h>

#include <string>
#include <string_view>

#include "child/compiler_pool.hpp"
#include "nvrtc.hpp"

// This is what the messages of child/messages.hpp hold for hotforge-nvrtc. A job is one run of NVRTC, and there are no
// questions. The child keeps its precompiled headers from one job to the next.
namespace hotforge::cuda::detail {

child::CompilerProgram NvrtcProgram();

/// Has a child do what `PrecompiledHeaders::Run` would, with the library that `nvrtc` is. Any thread may call it.
NvrtcOutput RunInChild(child::CompilerPool& pool, const Nvrtc& nvrtc, NvrtcInput input,
                       const child::Patience& patience);

/// What the child receives for one run. It is a plain value.
struct NvrtcJob {
  std::string library;
  std::string name;  // It is what `Nvrtc::name` must be, in case the file has been replaced.
  NvrtcInput input;
};

/// Returns false if the bytes are malformed.
bool DecodeJob(std::string_view bytes, NvrtcJob& job);
absl::StatusOr<std::string> EncodeOutput(const NvrtcOutput& output);

}  // namespace hotforge::cuda::detail
