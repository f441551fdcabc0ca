#pragma once

#include <cstddef>
#include <cstdint>
#include <hotforge/backend.hpp>
#include <hotforge/cuda/launch.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "device/import_table.hpp"

// These plain values are what a compile leaves for a load.
namespace hotforge::cuda::detail {

/// What the source and the key say of a kernel's launches.
struct LaunchSettings {
  int carveout = -1;
  std::optional<bool> cooperative{};
  std::optional<Dim3> block{};  // It is set if the code works with this block only.
  std::optional<Dim3> tile{};   // It is set if the source has a Tiling, and then so is `block`.
  std::size_t shared_bytes = 0;

  [[nodiscard]] std::string ToString() const;
};

/// Fails if the tiling makes no sense, or if the block is fixed already.
absl::Status AddTiling(const Tiling& tiling, LaunchSettings& launch);

/// What the kernel's code says of them.
struct KernelNeeds {
  std::size_t parameter_count = 0;
  std::optional<Dim3> cluster{};  // It is set if the code fixes the cluster's size.
  bool needs_cluster = false;
  bool syncs_grid = false;
};

using device::kImportTable;  // It has the address of each of `Compiled::variables` in turn.

/// A variable that a module shares with other signatures' modules.
struct Variable {
  enum class Use : std::uint8_t { kRead, kEscapes, kWritten };

  /// Some bytes of the first value, which are those of `(address of target + addend) >> shift`.
  struct Link {
    std::size_t offset = 0;
    std::size_t size = 0;
    std::uint32_t target = 0;
    std::uint64_t addend = 0;
    int shift = 0;
  };

  std::string name{};
  std::string definition{};  // It is a digest of the type and the first value.
  Use use = Use::kRead;
  std::size_t size = 0;
  std::size_t alignment = 1;
  bool is_managed = false;
  std::string initial{};  // The rest of the first value is zero.
  std::vector<Link> links{};
};

/// The output of one compile.
struct Compiled {
  std::string image{};   // It is a cubin or PTX.
  std::string kernel{};  // It is the kernel's symbol in the image.
  std::string warning{};
  LaunchSettings launch{};
  KernelNeeds needs{};
  std::vector<Variable> variables{};
  // Only a kernel from `FromKernel` has these.
  std::vector<std::uint32_t> unread_parameters{};
  std::string not_folded{};

  [[nodiscard]] Artifact ToArtifact() const;
  /// Returns nothing unless `ToArtifact` could have written these bytes.
  static std::optional<Compiled> FromArtifact(std::string_view artifact);
};

}  // namespace hotforge::cuda::detail
