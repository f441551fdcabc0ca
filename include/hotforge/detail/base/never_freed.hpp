#pragma once

// LeakSanitizer defines this, if it is in the process. It has another name here, since users may declare it too.
extern "C" [[gnu::weak, gnu::visibility("default")]] void HotforgeIgnoreLeak(const void* object) __asm__(
    "__lsan_ignore_object");

namespace hotforge::detail {

/// Tells LeakSanitizer that an object on the heap is kept on purpose, and returns it.
///
/// `absl::IgnoreLeak` does nothing unless Abseil itself was built with the sanitizer.
template <class T>
T* NeverFreed(T* object) {
  if (HotforgeIgnoreLeak != nullptr) HotforgeIgnoreLeak(object);
  return object;
}

}  // namespace hotforge::detail
