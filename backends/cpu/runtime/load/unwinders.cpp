#include "unwinders.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <hotforge/detail/base/made_once.hpp>

// They have other names here, since not every <unwind.h> declares them, and those that do disagree.
extern "C" void HotforgeRegisterFrame(void* record) __asm__("__register_frame");
extern "C" void HotforgeDeregisterFrame(void* record) __asm__("__deregister_frame");
extern "C" const void* HotforgeFindFrame(void* address, void* bases) __asm__("_Unwind_Find_FDE");

namespace hotforge::cpu::detail {
namespace {

/// The functions of one unwinder.
struct Unwinder {
  decltype(&HotforgeRegisterFrame) add;
  decltype(&HotforgeDeregisterFrame) remove;
  decltype(&HotforgeFindFrame) find;
};

std::vector<Unwinder> ListUnwinders() {
  std::vector<Unwinder> all{{HotforgeRegisterFrame, HotforgeDeregisterFrame, HotforgeFindFrame}};
  // A null name stands for the executable and all that it has made global. The handles stay open.
  for (const char* name : {static_cast<const char*>(nullptr), "libgcc_s.so.1", "libunwind.so.1"}) {
    void* library = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
    if (library == nullptr) continue;
    const Unwinder found{reinterpret_cast<decltype(Unwinder::add)>(dlsym(library, "__register_frame")),
                         reinterpret_cast<decltype(Unwinder::remove)>(dlsym(library, "__deregister_frame")),
                         reinterpret_cast<decltype(Unwinder::find)>(dlsym(library, "_Unwind_Find_FDE"))};
    const bool is_whole = found.add != nullptr && found.remove != nullptr && found.find != nullptr;
    if (is_whole && std::ranges::find(all, found.add, &Unwinder::add) == all.end()) all.push_back(found);
  }
  return all;
}

const std::vector<Unwinder>& Unwinders() {
  static hotforge::detail::MadeOnce<std::vector<Unwinder>> all;
  return all.Get(ListUnwinders);
}

}  // namespace

void FindUnwinders() { Unwinders(); }

UnwindRegistration::UnwindRegistration(std::span<const FrameRecord> frames) {
  if (frames.empty()) return;
  registered_.reserve(Unwinders().size() * frames.size());
  for (const Unwinder& unwinder : Unwinders()) {
    for (const FrameRecord& frame : frames) {
      // Given one record, libgcc also takes all that follow it. LLVM's unwinder must be given each.
      std::array<void*, 3> bases{};
      if (&frame != frames.data() && unwinder.find(frame.function, static_cast<void*>(bases.data())) != nullptr) break;
      unwinder.add(frame.record);
      registered_.push_back({unwinder.remove, frame.record});
    }
  }
}

UnwindRegistration::~UnwindRegistration() {
  for (const Registered& registered : registered_) registered.remove(registered.record);
}

}  // namespace hotforge::cpu::detail
