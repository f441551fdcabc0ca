#include <hotforge/cpu/source.hpp>

#include "driver_release.hpp"
#include "host/walk.hpp"
#include "unit.hpp"

namespace hotforge::cpu {
namespace detail {

extern const char kThisRelease __asm__(HOTFORGE_RELEASE_SYMBOL_PREFIX HOTFORGE_DRIVER_RELEASE);
const char kThisRelease = 0;

absl::StatusOr<const HostGraph*> AnySource::Host() const {
  const HostGraph* kept = host_.load();
  if (kept != nullptr) return kept;
  const auto* loop = std::get_if<LoopSource>(&value);
  auto walked =
      HostWalk::Run(loop != nullptr ? HostKernel{loop->body, nullptr} : std::get<KernelSource>(value).locate(), {});
  if (!walked.ok()) return walked.status();
  auto made = std::make_unique<const HostGraph>(std::move((*walked)->graph));
  return host_.compare_exchange_strong(kept, made.get()) ? made.release() : kept;
}

}  // namespace detail

Source::Source(detail::KernelSource source) : source_(std::make_shared<const detail::AnySource>(std::move(source))) {}

Source::Source(detail::CallbackSource source) : source_(std::make_shared<const detail::AnySource>(std::move(source))) {}

Source::Source(detail::LoopSource source) : source_(std::make_shared<const detail::AnySource>(std::move(source))) {}
Source::Source(detail::ModuleSource source) : source_(std::make_shared<const detail::AnySource>(std::move(source))) {}

}  // namespace hotforge::cpu
