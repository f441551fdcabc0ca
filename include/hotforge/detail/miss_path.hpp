#pragma once

// The whole of Core.
#include <hotforge/detail/core.hpp>           // IWYU pragma: export
#include <hotforge/detail/core_building.hpp>  // IWYU pragma: export
#include <hotforge/detail/core_lifetime.hpp>  // IWYU pragma: export
#include <hotforge/detail/core_programs.hpp>  // IWYU pragma: export
#include <hotforge/detail/core_requests.hpp>  // IWYU pragma: export
