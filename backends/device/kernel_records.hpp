#pragma once

#include <cstdint>
#include <span>

// The plugin writes these structs into each object that it makes of a CUDA file, and the CUDA backend reads them. Every
// member is one word. A change to them needs a new name for the section, here and in <hotforge/cuda/kernel.hpp>.
namespace hotforge::device {

/// The linker gathers each binary's KernelRecords here.
inline constexpr const char* kKernelSection = "hotforge_kernels_1";

template <class T>
struct List {
  [[nodiscard]] std::span<const T> items() const { return {first, count}; }

  const T* first;
  std::uint64_t count;
};

/// The file's device code for one architecture.
struct ImageRecord {
  const char* architecture;  // Such as "sm_90".
  List<char> compressed_bitcode;
  std::uint64_t bitcode_bytes;
  const char* digest;
};

/// A variable that compiled kernels share with the file's own.
struct VariableRecord {
  const char* name;
  const void* symbol;  // The CUDA runtime knows the variable by this address.
};

struct FileRecord {
  const char* driver_release;
  List<ImageRecord> images;
  List<VariableRecord> variables;
};

struct KernelRecord {
  const void* stub;  // This is the kernel's address in host code.
  const char* name;
  const FileRecord* file;
  std::uint64_t syncs_grid;
};

}  // namespace hotforge::device
