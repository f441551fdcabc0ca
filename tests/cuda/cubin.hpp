#pragma once

#include <elf.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <map>
#include <optional>
#include <string>

namespace driver_double {

/// What the double reads from the cubins that NVRTC has really made.
struct Cubin {
  Cubin() = default;
  explicit Cubin(const void* image) : bytes_(static_cast<const char*>(image)) {
    const auto header = At<Elf64_Ehdr>(0);
    const auto section = [&](std::size_t i) { return At<Elf64_Shdr>(header.e_shoff + i * header.e_shentsize); };
    for (std::size_t i = 0; i < header.e_shnum; ++i) {
      const std::string name = bytes_ + section(header.e_shstrndx).sh_offset + section(i).sh_name;
      if (name == ".symtab") ReadSymbols(section(i), section(section(i).sh_link));
      if (name.starts_with(".nv.info.")) ReadAttributes(section(i));
    }
  }

  std::map<std::string, std::size_t> variables;  // Each has its size.
  std::optional<std::array<unsigned, 3>> cluster;
  bool needs_cluster = false;

 private:
  template <class T>
  [[nodiscard]] T At(std::size_t offset) const {
    T value{};
    std::memcpy(&value, bytes_ + offset, sizeof value);
    return value;
  }

  void ReadSymbols(const Elf64_Shdr& table, const Elf64_Shdr& names) {
    for (std::size_t at = 0; at < table.sh_size; at += sizeof(Elf64_Sym)) {
      const auto symbol = At<Elf64_Sym>(table.sh_offset + at);
      if (ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT)
        variables[bytes_ + names.sh_offset + symbol.st_name] = symbol.st_size;
    }
  }

  /// Each has a byte for its form, a byte for its kind, and two for its value or for the length of what follows.
  void ReadAttributes(const Elf64_Shdr& list) {
    constexpr char kHasLength = 4;
    constexpr char kClusterSize = 0x3D;
    constexpr char kNeedsCluster = 0x3E;
    for (std::size_t at = list.sh_offset; at < list.sh_offset + list.sh_size;) {
      if (bytes_[at + 1] == kClusterSize) cluster = At<std::array<unsigned, 3>>(at + 4);
      needs_cluster |= bytes_[at + 1] == kNeedsCluster;
      at += 4U + (bytes_[at] == kHasLength ? At<std::uint16_t>(at + 2) : 0U);
    }
  }

  const char* bytes_ = nullptr;
};

}  // namespace driver_double
