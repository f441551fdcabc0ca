#pragma once

namespace hotforge::device {

/// Clang compiles a CUDA file once for each GPU architecture, and then for the host. The driver opens a file for the
/// plugin to pass the device's bitcode through, and puts its descriptor in the environment variable of this name.
inline constexpr const char* kHandoverVariable = "HOTFORGE_DEVICE_BITCODE";

}  // namespace hotforge::device
