# The drivers, hotforge-compiler and the CUDA backend share these headers. The backend may be built without LLVM, so its
# compiler's release is a digest of sources alone.
device_folder = meson.current_source_dir()
device_include = include_directories('.')
device_digest = custom_target(
  output: 'device_digest.hpp',
  depfile: 'device_digest.hpp.d',
  command: [source_digest, 'HOTFORGE_DEVICE_DIGEST', '@DEPFILE@', '', device_folder, device_folder / '../cpu/codegen', child_folder,
            core_headers],
  capture: true,
)
