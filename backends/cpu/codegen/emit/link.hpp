#pragma once

#include <absl/status/statusor.h>

#include <string>

#include "exchange/image.hpp"

namespace hotforge::cpu::detail {

/// Links an object into an image that runs at any address. It fails if the object has writable data other than
/// addresses, or is not position-independent. With `for_gdb`, the image keeps the object too.
absl::StatusOr<Image> Link(const std::string& object, bool for_gdb);

}  // namespace hotforge::cpu::detail
