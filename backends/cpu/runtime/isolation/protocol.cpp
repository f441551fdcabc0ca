#include "protocol.hpp"

#include "build_config.hpp"
#include "exchange/wire.hpp"
#include "source_digest.hpp"

namespace hotforge::cpu::detail {
namespace wire {

using hotforge::detail::GraphNotes;

template <>
inline constexpr std::tuple kMembers<ValueType>{&ValueType::form, &ValueType::element, &ValueType::rank};
template <>
inline constexpr std::tuple kMembers<Parameter>{&Parameter::type, &Parameter::keyed, &Parameter::widenable};
template <>
inline constexpr std::tuple kMembers<Declaration>{&Declaration::result, &Declaration::parameters};
template <>
inline constexpr std::tuple kMembers<GraphNotes>{&GraphNotes::type_names, &GraphNotes::type_of_node};
template <>
inline constexpr std::tuple kMembers<SlotValue>{&SlotValue::bytes, &SlotValue::count, &SlotValue::alignment,
                                                &SlotValue::facts, &SlotValue::notes};
template <>
inline constexpr std::tuple kMembers<Request::Argument>{&Request::Argument::is_constant, &Request::Argument::is_graph,
                                                        &Request::Argument::scalar};
template <>
inline constexpr std::tuple kMembers<Request>{
    &Request::kind,           &Request::code,  &Request::function,     &Request::declaration,
    &Request::arguments,      &Request::slots, &Request::has_callable, &Request::may_add_permanent_code,
    &Request::absent_features};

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
    &HostGraph::Definition::references};
template <>
inline constexpr std::tuple kMembers<HostGraph::Target>{&HostGraph::Target::kind, &HostGraph::Target::symbol,
                                                        &HostGraph::Target::number};
// The compiler asks of a symbol only whether it is null.
template <>
inline constexpr std::tuple kMembers<HostGraph>{&HostGraph::modules, &HostGraph::definitions, &HostGraph::symbols,
                                                &HostGraph::targets};

template <>
inline constexpr std::tuple kMembers<CompilerOutput>{&CompilerOutput::artifact, &CompilerOutput::object};
template <>
inline constexpr std::tuple kMembers<Reply>{&Reply::kind, &Reply::module, &Reply::output, &Reply::code, &Reply::error};

}  // namespace wire

std::string Greeting() {
  return std::string(kGreetingPrefix) + HOTFORGE_CPU_DIGEST " with " + kCompilerName + " for " + kTriple;
}

std::string EncodeJob(const Request& request, const Options& options) {
  const HostGraph none;
  return wire::Encode(request, options, options.compile_timeout.count(),
                      request.host != nullptr ? *request.host : none);
}

bool DecodeJob(std::string_view message, Job& job) {
  Duration::rep timeout = 0;
  if (!wire::Decode(message, job.request, job.options, timeout, job.host)) return false;
  job.options.compile_timeout = Duration(timeout);
  job.request.host = &job.host;
  return true;
}

std::string EncodeReply(const Reply& reply) { return wire::Encode(reply); }

absl::StatusOr<Reply> DecodeReply(std::string_view message) {
  Reply reply;
  if (!wire::Decode(message, reply)) return absl::DataLossError("the message is malformed");
  return reply;
}

}  // namespace hotforge::cpu::detail
