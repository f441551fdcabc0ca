#pragma once

#include <absl/status/statusor.h>

#include <atomic>
#include <hotforge/cpu/source.hpp>
#include <memory>
#include <utility>
#include <variant>
#include <vector>

#include "host_graph.hpp"

namespace hotforge::cpu::detail {

struct Ir;

/// The contents of a Source. It is thread-safe.
struct AnySource {
  using Value = std::variant<KernelSource, CallbackSource, ModuleSource>;

  explicit AnySource(Value given) : value(std::move(given)) {}
  AnySource(const AnySource&) = delete;
  AnySource& operator=(const AnySource&) = delete;
  ~AnySource() { delete host_.load(); }

  /// Returns the graph of a kernel that a driver built. It is made at the first call, with no lock that a fork could
  /// leave held.
  absl::StatusOr<const HostGraph*> Host() const;

  const Value value;

 private:
  mutable std::atomic<const HostGraph*> host_{nullptr};
};

/// A source with one specialization applied to it, which is what `Backend::Unit` points to. It is cheap to make, since
/// a store may have the code. Only the thread that builds it may use it.
struct Lowered {
  [[nodiscard]] const KernelSource* kernel() const { return std::get_if<KernelSource>(&source->value); }
  [[nodiscard]] const CallbackSource* callback() const { return std::get_if<CallbackSource>(&source->value); }
  [[nodiscard]] const ModuleSource* module() const { return std::get_if<ModuleSource>(&source->value); }

  std::shared_ptr<const AnySource> source;
  // A kernel has one of these two, by whether hotforge-embed or a driver made it.
  const EmbeddedKernel* embedded = nullptr;
  const HostGraph* host = nullptr;
  std::unique_ptr<const HostGraph> own_host;  // A specialization whose constants hold functions has a graph of its own.
  std::vector<SlotValue> slots;  // These are a kernel's constants. Their facts have ranks in place of addresses.
  std::shared_ptr<Ir> ir;        // This is what a callback wrote. Other sources are parsed only if they are compiled.
  bool may_add_permanent_code =
      true;  // It is false once the process has too much, and then only code that must is added.
};

}  // namespace hotforge::cpu::detail
