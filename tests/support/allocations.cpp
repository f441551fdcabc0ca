#include "allocations.hpp"

#include <cerrno>
#include <cstddef>

int& test::Allocations() {
  thread_local int count = 0;
  return count;
}

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
#ifdef HOTFORGE_TEST_SANITIZED

// A sanitizer has an allocator of its own, which calls this for each block.
extern "C" void __sanitizer_malloc_hook(const volatile void* /*block*/, std::size_t /*size*/) { ++test::Allocations(); }

#else

// These replace the C library's functions, which `new` calls too, and pass each call on to it.
extern "C" {
void* __libc_malloc(std::size_t size);
void* __libc_calloc(std::size_t nmemb, std::size_t size);
void* __libc_realloc(void* ptr, std::size_t size);
void* __libc_memalign(std::size_t alignment, std::size_t size);

void* malloc(std::size_t size) noexcept { return ++test::Allocations(), __libc_malloc(size); }
void* calloc(std::size_t nmemb, std::size_t size) noexcept { return ++test::Allocations(), __libc_calloc(nmemb, size); }
void* realloc(void* ptr, std::size_t size) noexcept { return ++test::Allocations(), __libc_realloc(ptr, size); }
void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  return ++test::Allocations(), __libc_memalign(alignment, size);
}
int posix_memalign(void** memptr, std::size_t alignment, std::size_t size) noexcept {
  *memptr = aligned_alloc(alignment, size);
  return *memptr != nullptr ? 0 : ENOMEM;
}
}

#endif
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
