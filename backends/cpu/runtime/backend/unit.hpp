#pragma once

#include <absl/status/statusor.h>

#include <atomic>
#include <hotforge/cpu/options.hpp>
#include <hotforge/cpu/source.hpp>
#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "exchange/host_graph.hpp"
#include "exchange/request.hpp"
#include "host/walk.hpp"

namespace hotforge::cpu::detail {

/// Says what to compile for one key of a LoopSource. These members never change.
struct LoopPart {
  std::string profile;  // This is an encoded RegionProfile, or empty for the stepper.
  std::map<std::string_view, const void*> imports;
};

/// Describes an interpreter that has `HOTFORGE_LOOP`. Its program has the type `int(Const<uint32_t>, LoopCall*)`.
struct LoopSource {
  const void* body;
  // It returns null for a key that is no longer wanted. It may be called from many threads at once.
  std::function<std::shared_ptr<const LoopPart>(std::uint32_t key)> find;
};

/// The contents of a Source. It is thread-safe.
struct AnySource {
  using Value = std::variant<KernelSource, CallbackSource, ModuleSource, LoopSource>;

  explicit AnySource(Value given) : value(std::move(given)) {}
  AnySource(const AnySource&) = delete;
  AnySource& operator=(const AnySource&) = delete;
  ~AnySource() { delete host_.load(); }

  /// Returns the graph of a kernel or a loop. It is made at the first call, with no lock that a fork could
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

  std::shared_ptr<const AnySource> source;
  Request request;
  std::unique_ptr<const HostGraph> own_host;  // A specialization whose constants hold functions has a graph of its own.
  std::vector<AddressInConstant> addresses;   // These are the addresses among the facts, by rank.
  std::string emitted;                        // This is the bitcode that a callback wrote.
  std::shared_ptr<const LoopPart> loop_part;
};

absl::StatusOr<std::shared_ptr<Lowered>> Lower(std::shared_ptr<const AnySource> source, const Specialization& spec,
                                               const Options& options);

}  // namespace hotforge::cpu::detail
