#pragma once

#include <hotforge/cpu/source.hpp>
#include <memory>
#include <variant>
#include <vector>

namespace hotforge::cpu::detail {

struct Ir;

/// The contents of a Source. It is immutable.
struct AnySource {
  std::variant<KernelSource, CallbackSource, ModuleSource> value;
};

/// A source with one specialization applied to it, which is what `Backend::Unit` points to. It is cheap to make, since
/// a store may have the code. Only the thread that builds it may use it.
struct Lowered {
  [[nodiscard]] const KernelSource* kernel() const { return std::get_if<KernelSource>(&source->value); }
  [[nodiscard]] const CallbackSource* callback() const { return std::get_if<CallbackSource>(&source->value); }
  [[nodiscard]] const ModuleSource* module() const { return std::get_if<ModuleSource>(&source->value); }

  std::shared_ptr<const AnySource> source;
  std::vector<SlotValue> slots;  // These are a kernel's constants.
  std::shared_ptr<Ir> ir;        // This is what a callback wrote. Other sources are parsed only if they are compiled.
};

}  // namespace hotforge::cpu::detail
