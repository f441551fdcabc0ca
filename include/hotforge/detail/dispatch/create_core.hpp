#pragma once

#include <hotforge/detail/dispatch/core.hpp>
#include <hotforge/options.hpp>
#include <memory>
#include <utility>

// This header chooses where the code for a miss is compiled: in each file that makes a cache, or once.
//
// A user asks for once with HOTFORGE_SEPARATE_CORE, and supplies it by including separate_core.hpp. A package whose
// library has that file sets HOTFORGE_LIBRARY_HAS_CORE. The library's copy is passed over by a file whose flags would
// have changed it.
#if !defined(__cpp_exceptions) || defined(_GLIBCXX_DEBUG) || defined(__SANITIZE_THREAD__) || \
    defined(__SANITIZE_ADDRESS__)
#define HOTFORGE_FLAGS_CHANGE_CORE
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer) || __has_feature(address_sanitizer) || __has_feature(memory_sanitizer)
#define HOTFORGE_FLAGS_CHANGE_CORE
#endif
#endif

#if defined(HOTFORGE_SEPARATE_CORE) || (defined(HOTFORGE_LIBRARY_HAS_CORE) && !defined(HOTFORGE_FLAGS_CHANGE_CORE))

namespace hotforge::detail {
inline namespace separate_core {
std::shared_ptr<Core> CreateCore(std::unique_ptr<const Decider> decider, Options options);
}  // namespace separate_core
}  // namespace hotforge::detail

#define HOTFORGE_CORE_IS_SEPARATE

#else

#include <hotforge/detail/dispatch/core_impl.hpp>

namespace hotforge::detail {
inline std::shared_ptr<Core> CreateCore(std::unique_ptr<const Decider> decider, Options options) {
  return CoreImpl::Create(std::move(decider), std::move(options));
}
}  // namespace hotforge::detail

#endif
