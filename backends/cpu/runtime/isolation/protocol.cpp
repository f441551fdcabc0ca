#include "protocol.hpp"

#include "build_config.hpp"
#include "build_tree.hpp"
#include "child/wire.hpp"
#include "source_digest.hpp"

namespace hotforge::wire {

using cpu::Options;
using cpu::detail::CompilerOutput;
using cpu::detail::HostGraph;
using cpu::detail::Request;
using cpu::detail::SlotValue;
using detail::GraphNotes;

template <>
inline constexpr std::tuple kMembers<ValueType>{&ValueType::form, &ValueType::element, &ValueType::rank};
template <>
inline constexpr std::tuple kMembers<Parameter>{&Parameter::type, &Parameter::keyed, &Parameter::widenable};
template <>
inline constexpr std::tuple kMembers<Declaration>{&Declaration::result, &Declaration::parameters};
template <>
inline constexpr std::tuple kMembers<GraphNotes>{&GraphNotes::type_names, &GraphNotes::type_of_node,
                                                 &GraphNotes::element_bytes};
template <>
inline constexpr std::tuple kMembers<SlotValue>{&SlotValue::bytes, &SlotValue::count, &SlotValue::facts,
                                                &SlotValue::notes};
template <>
inline constexpr std::tuple kMembers<Request::Argument>{&Request::Argument::is_constant, &Request::Argument::is_graph,
                                                        &Request::Argument::scalar};
template <>
inline constexpr std::tuple kMembers<Request>{&Request::kind,
                                              &Request::code,
                                              &Request::function,
                                              &Request::declaration,
                                              &Request::arguments,
                                              &Request::slots,
                                              &Request::has_callable,
                                              &Request::may_add_permanent_code,
                                              &Request::absent_features,
                                              &Request::guarding};

template <>
inline constexpr std::tuple kMembers<Options>{&Options::optimization_level,
                                              &Options::optimize_for_size,
                                              &Options::skip_expensive_passes,
                                              &Options::fast_math,
                                              &Options::contract,
                                              &Options::target_cpu,
                                              &Options::keep_ir,
                                              &Options::keep_assembly,
                                              &Options::register_with_gdb,
                                              &Options::register_with_perf,
                                              &Options::max_specialized_instructions,
                                              &Options::max_compiler_bytes};

template <>
inline constexpr std::tuple kMembers<HostGraph::Module>{&HostGraph::Module::bitcode_bytes, &HostGraph::Module::unit};
template <>
inline constexpr std::tuple kMembers<HostGraph::Reference>{&HostGraph::Reference::value, &HostGraph::Reference::symbol,
                                                           &HostGraph::Reference::offset,
                                                           &HostGraph::Reference::definition};
template <>
inline constexpr std::tuple kMembers<HostGraph::Definition>{
    &HostGraph::Definition::module, &HostGraph::Definition::value, &HostGraph::Definition::instructions,
    &HostGraph::Definition::references, &HostGraph::Definition::uses_environment};
template <>
inline constexpr std::tuple kMembers<HostGraph::Target>{&HostGraph::Target::kind, &HostGraph::Target::symbol,
                                                        &HostGraph::Target::number};
// The compiler asks of a symbol only whether it is null.
template <>
inline constexpr std::tuple kMembers<HostGraph>{&HostGraph::modules, &HostGraph::definitions, &HostGraph::symbols,
                                                &HostGraph::targets, &HostGraph::obstacles};

template <>
inline constexpr std::tuple kMembers<CompilerOutput>{&CompilerOutput::artifact, &CompilerOutput::object};

}  // namespace hotforge::wire

namespace hotforge::cpu::detail {

child::CompilerProgram TheCompilerProgram() {
  return {"hotforge-compiler", std::string(HOTFORGE_CPU_DIGEST " with ") + kCompilerName + " for " + kTriple,
          "cpu::Options", kCompilerInBuildTree};
}

absl::StatusOr<CompilerOutput> CompileInChild(child::CompilerPool& pool, const Request& request, const Options& options,
                                              const Cancellation& cancellation) {
  const HostGraph none;
  const HostGraph& host = request.host != nullptr ? *request.host : none;
  const auto bitcode = [&host](std::string_view question) -> std::optional<std::string_view> {
    std::uint32_t module = 0;
    if (!wire::Decode(question, module) || module >= host.modules.size()) return std::nullopt;
    return host.modules[module].compressed;
  };
  const absl::StatusOr<std::string> bytes =
      pool.Compile(wire::Encode(request, options, host), {options.compile_timeout, cancellation}, bitcode);
  if (!bytes.ok()) return bytes.status();
  CompilerOutput output;
  if (!wire::Decode(*bytes, output)) return absl::DataLossError("the compiler's output is malformed");
  return output;
}

bool DecodeJob(std::string_view bytes, Job& job) {
  job.request.host = &job.host;
  return wire::Decode(bytes, job.request, job.options, job.host);
}

std::string EncodeOutput(const CompilerOutput& output) { return wire::Encode(output); }

}  // namespace hotforge::cpu::detail
