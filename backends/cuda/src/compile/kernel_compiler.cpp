#include "kernel_compiler.hpp"

#include <absl/strings/str_cat.h>

#include "assemble.hpp"
#include "built/records.hpp"
#include "headers/header_file.hpp"
#include "kernel_build_tree.hpp"
#include "ptx/ptx_kernel.hpp"

namespace hotforge::cuda::detail {
namespace {

struct Records {
  const device::KernelRecord* kernel;
  const device::ImageRecord* image;
};

absl::StatusOr<Records> RecordsFor(const Lowered& unit, const std::string& architecture) {
  const absl::StatusOr<const device::KernelRecord*> kernel = RecordOf(*unit.source.built);
  const auto image = kernel.ok() ? ImageFor(**kernel, architecture) : kernel.status();
  if (!image.ok()) return image.status();
  return Records{*kernel, *image};
}

device::Job JobFor(const Lowered& unit, const Records& records) {
  const auto& [kernel, image] = records;
  device::Job job{kernel->file->driver_release,
                  {image->compressed_bitcode.first, image->compressed_bitcode.count},
                  image->bitcode_bytes,
                  kernel->name,
                  unit.facts};
  if (const std::optional<Dim3>& block = unit.launch.block) job.block = {block->x, block->y, block->z};
  return job;
}

}  // namespace

void AddFacts(const Specialization& spec, Lowered& unit) {
  const std::vector<BuiltParameter>& parameters = unit.source.built->parameters;
  for (std::uint32_t i = 0; i < parameters.size(); ++i) {
    ConstantFacts known = parameters[i].facts != nullptr ? parameters[i].facts(spec, i + 1) : ConstantFacts();
    if (!known.facts.empty()) unit.facts[i] = std::move(known);
  }
}

absl::StatusOr<device::Job> JobFor(const Lowered& unit, const std::string& architecture) {
  const absl::StatusOr<Records> records = RecordsFor(unit, architecture);
  if (!records.ok()) return records.status();
  return JobFor(unit, *records);
}

KernelCompiler::KernelCompiler(const Toolchain& toolchain, const Options& options)
    : toolchain_(toolchain),
      children_(device::CompilerProgram(device::detail::kCompilerInBuildTree), options.kernel_compiler) {}

Fields KernelCompiler::Fingerprint(const Lowered& unit) const {
  const absl::StatusOr<Records> records = RecordsFor(unit, toolchain_.architecture);
  if (!records.ok()) return {{"error", records.status().ToString()}};
  return {{"kernel", records->kernel->name},
          {"file", records->image->digest},
          {"layouts", DigestOf(wire::Encode(unit.facts))},
          {"launch", unit.launch.ToString()},
          {"specializer", absl::StrCat(HOTFORGE_DEVICE_DIGEST, " ", records->kernel->file->driver_release)}};
}

absl::StatusOr<Compiled> KernelCompiler::Compile(const Lowered& unit, const child::Patience& patience, RunNvrtc run) {
  if (!toolchain_.can_compile.ok()) return toolchain_.can_compile;
  const absl::StatusOr<Records> records = RecordsFor(unit, toolchain_.architecture);
  if (!records.ok()) return records.status();
  const device::Job job = JobFor(unit, *records);
  const absl::StatusOr<std::string> bytes = children_.Compile(
      wire::Encode(job), patience, [](std::string_view /*question*/) { return std::optional<std::string_view>(); });
  if (!bytes.ok()) return bytes.status();
  device::Code code;
  if (!wire::Decode(*bytes, code)) return absl::DataLossError("the compiler's output is malformed");

  Compiled compiled{code.ptx, std::string(job.kernel), std::move(code.warning)};
  const PtxModule module(code.ptx);
  const absl::StatusOr<KernelNeeds> needs = NeedsOf(module, compiled.kernel);
  if (!needs.ok()) return needs.status();
  compiled.needs = *needs;
  compiled.unread_parameters = std::move(code.unread_parameters);
  compiled.not_folded = std::move(code.not_folded);
  for (std::string& name : code.imports) compiled.variables.push_back({.name = std::move(name)});
  if (!toolchain_.architecture.starts_with("sm_")) return compiled;

  const std::string built_for = records->image->architecture;
  const std::string& architecture =
      built_for.ends_with('a') || built_for.ends_with('f') ? built_for : toolchain_.architecture;
  NvrtcOutput assembled =
      run(InputToAssemble(code.ptx.substr(module.header().size()), {"--gpu-architecture=" + architecture}));
  if (!assembled.status.ok()) return assembled.status;
  compiled.image = std::move(assembled.cubin);
  return compiled;
}

}  // namespace hotforge::cuda::detail
