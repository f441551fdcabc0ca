#pragma once

/// \file
/// Includes all that is needed for plans, which cache several kernels and their temporaries as one executable.

#include <hotforge/detail/base/language.hpp>
#include <hotforge/plan/backend.hpp>    // IWYU pragma: export
#include <hotforge/plan/format.hpp>     // IWYU pragma: export
#include <hotforge/plan/operation.hpp>  // IWYU pragma: export
#include <hotforge/plan/profiler.hpp>   // IWYU pragma: export
