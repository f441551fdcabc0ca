#include "nongnu_unwinder.hpp"

#include <dlfcn.h>
#include <unwind.h>

#include <cstdint>
#include <hotforge/detail/base/made_once.hpp>
#include <map>

// The library's own names for `unw_flush_cache` and `unw_local_addr_space` have the processor in them.
#ifdef __x86_64__
#define HOTFORGE_NONGNU_FLUSH "_Ux86_64_flush_cache"
#define HOTFORGE_NONGNU_SPACE "_ULx86_64_local_addr_space"
#else
#define HOTFORGE_NONGNU_FLUSH "_Uaarch64_flush_cache"
#define HOTFORGE_NONGNU_SPACE "_ULaarch64_local_addr_space"
#endif
#define HOTFORGE_NONGNU_RAISE "__libunwind_Unwind_RaiseException"

// These find a copy that was linked in statically, which `dlsym` cannot.
extern "C" {
[[gnu::weak]] void HotforgeNongnuFlush(void* space, std::uintptr_t low,
                                       std::uintptr_t high) __asm__(HOTFORGE_NONGNU_FLUSH);
[[gnu::weak]] extern void* hotforge_nongnu_space __asm__(HOTFORGE_NONGNU_SPACE);
[[gnu::weak]] _Unwind_Reason_Code HotforgeNongnuRaise(_Unwind_Exception* exception) __asm__(HOTFORGE_NONGNU_RAISE);
}

namespace hotforge::cpu::detail {
namespace {

/// What is known of the process's copies of the library.
struct NongnuCopies {
  std::map<void**, decltype(&HotforgeNongnuFlush)> flushers;  // Each is found by the address space that it flushes.
  bool throws = false;
};

NongnuCopies ListNongnuCopies() {
  NongnuCopies copies;
  const auto add = [&](void* space, void* flush, void* raise) {
    if (space == nullptr || flush == nullptr) return;
    copies.flushers.emplace(static_cast<void**>(space), reinterpret_cast<decltype(&HotforgeNongnuFlush)>(flush));
    copies.throws |= raise != nullptr && (raise == reinterpret_cast<void*>(&_Unwind_RaiseException) ||
                                          raise == dlsym(RTLD_DEFAULT, "_Unwind_RaiseException"));
  };
  add(static_cast<void*>(&hotforge_nongnu_space), reinterpret_cast<void*>(&HotforgeNongnuFlush),
      reinterpret_cast<void*>(&HotforgeNongnuRaise));
  // The handle stays open.
  if (void* library = dlopen("libunwind.so.8", RTLD_LAZY | RTLD_NOLOAD)) {
    add(dlsym(library, HOTFORGE_NONGNU_SPACE), dlsym(library, HOTFORGE_NONGNU_FLUSH),
        dlsym(library, HOTFORGE_NONGNU_RAISE));
  }
  return copies;
}

const NongnuCopies& Nongnu() {
  static hotforge::detail::MadeOnce<NongnuCopies> copies;
  return copies.Get(ListNongnuCopies);
}

}  // namespace

void FindNongnuUnwinder() { Nongnu(); }

bool NongnuUnwinderThrows() { return Nongnu().throws; }

void FlushNongnuUnwinder() {
  for (const auto& [space, flush] : Nongnu().flushers) flush(*space, 0, 0);
}

}  // namespace hotforge::cpu::detail
