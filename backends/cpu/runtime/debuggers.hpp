#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>

namespace hotforge::cpu::detail {

/// Shows an object to gdb for as long as it lives. Make and destroy it while holding the mutex of loader.cpp's
/// LoaderState.
class GdbRegistration {
 public:
  /// `object` is an ELF file that has been linked, so its headers are sound.
  GdbRegistration(std::string object, const std::map<std::string, std::uint64_t>& section_addresses);
  GdbRegistration(const GdbRegistration&) = delete;
  GdbRegistration& operator=(const GdbRegistration&) = delete;
  ~GdbRegistration();

  /// One node of gdb's list of objects, laid out as its JIT interface requires.
  struct Listing {
    Listing* next = nullptr;
    Listing* previous = nullptr;
    const char* object = nullptr;
    std::uint64_t size = 0;
  };

 private:
  std::string object_;
  Listing listing_;
};

/// Names a range of code for perf. The format has no way to take a name back.
void RegisterWithPerf(std::uint64_t address, std::size_t size, std::string_view name);

}  // namespace hotforge::cpu::detail
