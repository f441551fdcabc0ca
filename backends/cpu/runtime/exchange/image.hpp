#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace hotforge::cpu::detail {

/// An object file that the compiler has linked. It runs at any address that is a multiple of its alignment and of the
/// page size, once a few words have had an address added to them. It is a plain value, and each offset in it counts
/// from the start of `bytes`.
struct Image {
  /// A function or variable of the host, and the offsets of the words to add its address to.
  struct Import {
    std::string name;
    bool may_be_absent = false;
    std::vector<std::uint64_t> words;
  };

  /// The record in the section `.eh_frame` that says how to unwind one function.
  struct Frame {
    std::uint64_t record = 0;
    std::uint64_t function = 0;
  };

  std::string bytes;
  std::uint64_t alignment = 1;
  std::vector<std::uint64_t> own_addresses;  // The image's own address is added to the words at these offsets.
  std::vector<Import> imports;
  std::map<std::string, std::uint64_t, std::less<>> exports;
  std::vector<Frame> frames;  // They are in the order of their records.
  std::uint64_t text = 0;     // The section `.text` starts here.

  // For gdb, these are the ELF file, and the offsets in it of the words to add the image's address to.
  std::string object;
  std::vector<std::uint64_t> section_addresses;
};

}  // namespace hotforge::cpu::detail
