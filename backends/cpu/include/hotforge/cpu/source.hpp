#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <functional>
#include <hotforge/cpu/detail/kernel_image.hpp>
#include <hotforge/specialization.hpp>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace hotforge::cpu {

class FunctionBuilder;

namespace detail {

/// The contents of a Slot.
struct SlotValue {
  std::optional<std::string> bytes{};
  std::int64_t count = -1;
  std::size_t alignment = 1;
};

struct KernelSource {
  const KernelImage* image;
  std::vector<SlotValue> (*fill_slots)(const Specialization&);
};

struct CallbackSource {
  std::function<absl::Status(FunctionBuilder&)> emit;
};

struct ModuleSource {
  std::string bytes;
  std::string function;
};

using AnySource = std::variant<KernelSource, CallbackSource, ModuleSource>;

}  // namespace detail

/// What the CPU backend compiles. `FromKernel`, `FromIr` and `FromModule` make one. Immutable, so thread-safe.
class Source {
 public:
  explicit Source(detail::AnySource source) : source_(std::make_shared<const detail::AnySource>(std::move(source))) {}

 private:
  friend class Backend;
  std::shared_ptr<const detail::AnySource> source_;
};

/// The named function of an LLVM module, given as text or bitcode. It follows the convention of `FromIr`, and its
/// scalar constants are folded.
inline Source FromModule(std::string text_or_bitcode, std::string function) {
  return Source(detail::ModuleSource{std::move(text_or_bitcode), std::move(function)});
}

}  // namespace hotforge::cpu
