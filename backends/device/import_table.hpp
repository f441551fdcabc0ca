#pragma once

namespace hotforge::device {

/// This is the symbol of a module's table, which has the address of each variable that it shares with other modules.
inline constexpr const char* kImportTable = "hotforge_imports";

}  // namespace hotforge::device
