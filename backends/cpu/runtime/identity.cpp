#include "identity.hpp"

#include <absl/strings/str_join.h>

#include <hotforge/detail/base/parts.hpp>
#include <string>

#include "compiler.hpp"
#include "source_digest.hpp"

namespace hotforge::cpu::detail {

Fields IdentityOf(const Lowered& unit) {
  if (const ModuleSource* module = unit.module()) {
    return {{"module", Digest(module->bytes)}, {"function", module->function}};
  }
  if (unit.kernel() != nullptr) {
    // The same key can fill the slots differently, as when a struct's members are adapted in another order.
    std::string slots;
    for (const SlotValue& slot : unit.slots) {
      hotforge::detail::AppendPart(slots, std::to_string(slot.count) + (slot.bytes ? "=" + *slot.bytes : ""));
      hotforge::detail::AppendPart(
          slots, {reinterpret_cast<const char*>(slot.facts.data()), slot.facts.size() * sizeof(std::uint64_t)});
    }
    return {{"kernel", unit.host != nullptr ? unit.host->digest : unit.embedded->digest},
            {"folded constants", Digest(slots)}};
  }
  return {{"emitted IR", unit.ir ? Digest(*unit.ir) : Digest("")}};
}

Fields IdentityOf(const Target& target, const Options& options) {
  const auto flag = [](bool on) { return on ? "on" : "off"; };
  return {
      {"compiler", target.compiler},
      {"backend", HOTFORGE_CPU_DIGEST},
      {"triple", target.triple},
      {"cpu", target.cpu},
      {"features", absl::StrJoin(target.features, ",")},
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
