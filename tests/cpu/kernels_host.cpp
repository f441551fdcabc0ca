// The kernels call these, and cannot see their bodies.
#include "kernels.hpp"

namespace kernels {

int InOtherFile(int x) {
  if (x < 0) throw KernelError("host");
  return 100 * x;
}

const void* kept_by_host = nullptr;
void Keep(const void* address) { kept_by_host = address; }
Callback& CallbackOfHost() {
  static Callback callback = nullptr;
  return callback;
}
bool AreSame(const void* a, const void* b) { return a == b; }

}  // namespace kernels
