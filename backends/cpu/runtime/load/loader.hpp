#pragma once

#include <absl/status/statusor.h>

#include <hotforge/cpu/executable.hpp>
#include <hotforge/cpu/options.hpp>
#include <hotforge/specialization.hpp>
#include <memory>

#include "exchange/compiled.hpp"
#include "mapped_image.hpp"

// These functions make compiled code runnable in this process. They are thread-safe.
namespace hotforge::cpu::detail {

/// Does the set-up that needs the dynamic loader's lock, so that `Load` need not. Call it before any build.
void PrepareToLoad();

/// Says whether the process has so few objects that are never unloaded that more are worth it for speed alone.
bool HasRoomForPermanentCode();

/// `resolve` gives the host's addresses. It is called with no lock held. The texts are moved out of `compiled`.
absl::StatusOr<std::unique_ptr<LoadedCode>> Load(Compiled& compiled, const Specialization& spec, const Options& options,
                                                 Resolver resolve);

}  // namespace hotforge::cpu::detail
