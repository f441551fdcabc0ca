#include "protocol.hpp"

#include "build_config.hpp"
#include "build_tree.hpp"
#include "child/facts_on_wire.hpp"
#include "source_digest.hpp"

namespace hotforge::wire {

using cpu::Options;
using cpu::detail::AddressRanges;
using cpu::detail::CompilerOutput;
using cpu::detail::Exploration;
using cpu::detail::HostGraph;
using cpu::detail::Request;
using cpu::detail::SlotValue;
using detail::Cause;
using detail::HotCell;
using detail::ObjectOutline;
using detail::Outline;

template <>
inline constexpr std::tuple kMembers<ValueType>{&ValueType::form, &ValueType::element, &ValueType::rank};
template <>
inline constexpr std::tuple kMembers<Parameter>{&Parameter::type, &Parameter::keyed, &Parameter::widenable};
template <>
inline constexpr std::tuple kMembers<Declaration>{&Declaration::result, &Declaration::parameters};
template <>
inline constexpr std::tuple kMembers<SlotValue>{&SlotValue::bytes, &SlotValue::count, &SlotValue::facts,
                                                &SlotValue::notes};
template <>
inline constexpr std::tuple kMembers<HotCell>{&HotCell::node, &HotCell::offset};
template <>
inline constexpr std::tuple kMembers<Request::Argument>{&Request::Argument::is_constant, &Request::Argument::is_graph,
                                                        &Request::Argument::scalar, &Request::Argument::hot_cells};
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
                                              &Request::guarding,
                                              &Request::may_sample,
                                              &Request::is_cut_short};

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
template <>
inline constexpr std::tuple kMembers<AddressRanges>{&AddressRanges::ranges};
template <>
inline constexpr std::tuple kMembers<Exploration>{&Exploration::roots, &Exploration::place,     &Exploration::varying,
                                                  &Exploration::hot,   &Exploration::read_only, &Exploration::code};
template <>
inline constexpr std::tuple kMembers<Cause>{&Cause::use, &Cause::site, &Cause::cell};
template <>
inline constexpr std::tuple kMembers<ObjectOutline>{&ObjectOutline::facts, &ObjectOutline::causes,
                                                    &ObjectOutline::hot_cells};
template <>
inline constexpr std::tuple kMembers<Outline>{&Outline::objects, &Outline::remarks, &Outline::is_cut_short};

}  // namespace hotforge::wire

namespace hotforge::cpu::detail {

namespace {

/// A question is one of these, and a number.
enum class Topic : std::uint8_t { kModule, kPage, kFunction };

template <wire::Struct Output>
absl::StatusOr<Output> RunInChild(child::CompilerPool& pool, const Request& request, const Options& options,
                                  const std::optional<Exploration>& exploration, const Cancellation& cancellation) {
  const HostGraph none;
  const HostGraph& host = request.host != nullptr ? *request.host : none;
  std::string latest;
  const auto answer = [&](std::string_view question) -> std::optional<std::string_view> {
    Topic topic{};
    std::uint64_t number = 0;
    if (!wire::Decode(question, topic, number)) return std::nullopt;
    if (topic == Topic::kModule && number < host.modules.size()) return host.modules[number].compressed;
    if (topic == Topic::kPage && exploration) return latest = wire::Encode(exploration->read_page(number));
    if (topic == Topic::kFunction && exploration) return latest = wire::Encode(exploration->add_function(number), host);
    return std::nullopt;
  };
  const absl::StatusOr<std::string> bytes =
      pool.Compile(wire::Encode(request, options, host, exploration), {options.compile_timeout, cancellation}, answer);
  if (!bytes.ok()) return bytes.status();
  Output output;
  if (!wire::Decode(*bytes, output)) return absl::DataLossError("the compiler's output is malformed");
  return output;
}

}  // namespace

child::CompilerProgram TheCompilerProgram() {
  return {"hotforge-compiler", std::string(HOTFORGE_CPU_DIGEST " with ") + kCompilerName + " for " + kTriple,
          "cpu::Options", kCompilerInBuildTree};
}

absl::StatusOr<CompilerOutput> CompileInChild(child::CompilerPool& pool, const Request& request, const Options& options,
                                              const Cancellation& cancellation) {
  return RunInChild<CompilerOutput>(pool, request, options, std::nullopt, cancellation);
}

absl::StatusOr<hotforge::detail::Outline> ExploreInChild(child::CompilerPool& pool, const Request& request,
                                                         const Options& options, const Exploration& exploration,
                                                         const Cancellation& cancellation) {
  return RunInChild<hotforge::detail::Outline>(pool, request, options, exploration, cancellation);
}

bool DecodeJob(std::string_view bytes, std::string (*ask)(std::string question), Job& job) {
  if (!wire::Decode(bytes, job.request, job.options, job.host, job.exploration)) return false;
  job.request.host = &job.host;
  job.host.fetch_module = [ask](std::uint64_t module) { return ask(wire::Encode(Topic::kModule, module)); };
  if (!job.exploration) return true;
  job.exploration->read_page = [ask](std::uint64_t start) {
    std::string page;
    wire::Decode(ask(wire::Encode(Topic::kPage, start)), page);
    return page;
  };
  job.exploration->add_function = [ask, &host = job.host](std::uint64_t address) {
    std::uint64_t rank = 0;
    HostGraph larger;
    wire::Decode(ask(wire::Encode(Topic::kFunction, address)), rank, larger);
    larger.fetch_module = host.fetch_module;
    host = std::move(larger);
    return rank;
  };
  return true;
}

std::string EncodeOutput(const hotforge::detail::Outline& outline) { return wire::Encode(outline); }

std::string EncodeOutput(const CompilerOutput& output) { return wire::Encode(output); }

}  // namespace hotforge::cpu::detail
