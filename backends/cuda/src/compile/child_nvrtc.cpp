#include "child_nvrtc.hpp"

#include "build_tree.hpp"
#include "child/wire.hpp"
#include "source_digest.hpp"

namespace hotforge::wire {

using cuda::detail::NvrtcInput;
using cuda::detail::NvrtcJob;
using cuda::detail::NvrtcOutput;

template <>
inline constexpr std::tuple kMembers<NvrtcInput>{
    &NvrtcInput::text,      &NvrtcInput::kernel,          &NvrtcInput::headers,       &NvrtcInput::flags,
    &NvrtcInput::variables, &NvrtcInput::precompiled_key, &NvrtcInput::scratch_folder};
template <>
inline constexpr std::tuple kMembers<NvrtcJob>{&NvrtcJob::library, &NvrtcJob::name, &NvrtcJob::input};
template <>
inline constexpr std::tuple kMembers<NvrtcOutput>{&NvrtcOutput::ptx, &NvrtcOutput::cubin, &NvrtcOutput::symbol,
                                                  &NvrtcOutput::variables};

}  // namespace hotforge::wire

namespace hotforge::cuda::detail {

child::CompilerProgram NvrtcProgram() {
  return {"hotforge-nvrtc", HOTFORGE_CUDA_DIGEST, "cuda::Options", kCompilerInBuildTree};
}

NvrtcOutput RunInChild(child::CompilerPool& pool, const Nvrtc& nvrtc, NvrtcInput input,
                       const child::Patience& patience) {
  const absl::StatusOr<std::string> bytes =
      pool.Compile(wire::Encode(NvrtcJob{nvrtc.library, nvrtc.name, std::move(input)}), patience,
                   [](std::string_view /*question*/) { return std::optional<std::string_view>(); });
  NvrtcOutput output{bytes.status()};
  if (bytes.ok() && !wire::Decode(*bytes, output)) return {absl::DataLossError("the compiler's output is malformed")};
  return output;
}

bool DecodeJob(std::string_view bytes, NvrtcJob& job) { return wire::Decode(bytes, job); }

absl::StatusOr<std::string> EncodeOutput(const NvrtcOutput& output) {
  if (!output.status.ok()) return output.status;
  return wire::Encode(output);
}

}  // namespace hotforge::cuda::detail
