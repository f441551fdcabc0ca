#pragma once

/// \file
/// To shorten builds, define `HOTFORGE_SEPARATE_CORE` for all of a program's files, and include this in exactly one.
/// The others then leave out what every cache has in common.

#include <hotforge/detail/dispatch/core_impl.hpp>
#include <hotforge/detail/dispatch/create_core.hpp>

#ifdef HOTFORGE_CORE_IS_SEPARATE
// It is weak, since the program and several of Hotforge's libraries may each have a copy.
[[gnu::weak]] std::shared_ptr<hotforge::detail::Core> hotforge::detail::separate_core::CreateCore(
    std::unique_ptr<const Decider> decider, Options options) {
  return CoreImpl::Create(std::move(decider), std::move(options));
}
#endif
