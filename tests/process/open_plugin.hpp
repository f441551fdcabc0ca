#pragma once

#include <dlfcn.h>

#include <cstdlib>

#include "plugin.hpp"
#include "support.hpp"

namespace test {

/// Keeps the test plugin open while it lives.
class OpenPlugin {
 public:
  OpenPlugin() : handle_(dlopen(Path(), RTLD_NOW | RTLD_LOCAL)) { Require(handle_ != nullptr, "open the plugin"); }
  OpenPlugin(const OpenPlugin&) = delete;
  OpenPlugin& operator=(const OpenPlugin&) = delete;
  ~OpenPlugin() { dlclose(handle_); }

  const PluginFunctions* operator->() const { return functions_; }

  static bool IsMapped() { return ReadFile("/proc/self/maps").find("libplugin.so") != std::string::npos; }

 private:
  static const char* Path() { return std::getenv("HOTFORGE_TEST_PLUGIN"); }

  void* handle_;
  const PluginFunctions* functions_ = static_cast<const PluginFunctions*>(dlsym(handle_, "kPluginFunctions"));
};

}  // namespace test
