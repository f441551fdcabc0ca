#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

namespace hotforge::cpu::detail {

/// Shows an object to gdb for as long as it lives. Make and destroy it while holding the mutex of loader.cpp's
/// LoaderState.
class GdbRegistration {
 public:
  /// `object` is an ELF file whose sections have their addresses.
  explicit GdbRegistration(std::string object);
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

}  // namespace hotforge::cpu::detail
