#include "identity.hpp"

#include <hotforge/detail/base/parts.hpp>
#include <span>
#include <string>

#include "build_config.hpp"
#include "exchange/compiler.hpp"
#include "host/machine.hpp"
#include "source_digest.hpp"

namespace hotforge::cpu::detail {

Fields IdentityOf(const Lowered& unit) {
  const Request& request = unit.request;
  if (request.kind == Request::Kind::kModule) return {{"module", Digest(request.code)}, {"function", request.function}};
  if (request.kind == Request::Kind::kLoop) {
    return {{"interpreter", request.host->digest},
            {"profile", Digest(std::to_string(static_cast<int>(request.guarding)).append(request.code))}};
  }
  if (request.is_kernel()) {
    // The same key can fill the slots differently, as when a struct's members are adapted in another order.
    std::string slots = std::to_string(static_cast<int>(request.guarding));
    for (const SlotValue& slot : request.slots) {
      hotforge::detail::AppendPart(slots, std::to_string(slot.count) + (slot.bytes ? "=" + *slot.bytes : ""));
      hotforge::detail::AppendPart(
          slots, {reinterpret_cast<const char*>(slot.facts.data()), slot.facts.size() * sizeof(std::uint64_t)});
    }
    slots += request.may_sample ? (request.is_cut_short ? "cut short" : "may sample") : "";
    for (const Request::Argument& argument : request.arguments) {
      const std::span cells(argument.hot_cells);
      hotforge::detail::AppendPart(slots, {reinterpret_cast<const char*>(cells.data()), cells.size_bytes()});
    }
    return {{"kernel", request.host->digest}, {"folded constants", Digest(slots)}};
  }
  return {{"emitted IR", Digest(request.code)}};
}

Fields IdentityOf(const Options& options) {
  const auto flag = [](bool on) { return on ? "on" : "off"; };
  // The features of a processor that is named follow from that name and the compiler.
  const bool is_native = options.target_cpu.empty();
  return {
      {"compiler", kCompilerName},
      {"backend", HOTFORGE_CPU_DIGEST},
      {"triple", kTriple},
      {"cpu", is_native ? ThisMachine().model : options.target_cpu},
      {"features", is_native ? ThisMachine().features : ""},
      {"optimization_level", std::to_string(options.optimization_level)},
      {"optimize_for_size", flag(options.optimize_for_size)},
      {"skip_expensive_passes", flag(options.skip_expensive_passes)},
      {"max_specialized_instructions", std::to_string(options.max_specialized_instructions)},
      {"fast_math", flag(options.fast_math)},
      {"contract", flag(options.contract)},
      {"keep_ir", flag(options.keep_ir)},
      {"keep_assembly", flag(options.keep_assembly)},
      {"register_with_gdb", flag(options.register_with_gdb)},
      {"register_with_perf", flag(options.register_with_perf)},
  };
}

}  // namespace hotforge::cpu::detail
