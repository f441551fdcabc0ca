#pragma once

// The core and its policies. Backends, exporters and test helpers have headers of their own.
#include <hotforge/cache.hpp>               // IWYU pragma: export
#include <hotforge/policy/async.hpp>        // IWYU pragma: export
#include <hotforge/policy/break_even.hpp>   // IWYU pragma: export
#include <hotforge/policy/lazy.hpp>         // IWYU pragma: export
#include <hotforge/policy/megamorphic.hpp>  // IWYU pragma: export
#include <hotforge/policy/strict.hpp>       // IWYU pragma: export
#include <hotforge/policy/traits.hpp>       // IWYU pragma: export
#include <hotforge/stable.hpp>              // IWYU pragma: export
#include <hotforge/strided.hpp>             // IWYU pragma: export
#include <hotforge/tuned.hpp>               // IWYU pragma: export
#include <hotforge/version.hpp>             // IWYU pragma: export
#include <hotforge/widenable.hpp>           // IWYU pragma: export
