hotforge_nvrtc = executable(
  'hotforge-nvrtc',
  'main.cpp',
  child_serve_source,
  link_with: cuda_library,
  include_directories: [cuda_include, cuda_private_include],
  dependencies: [hotforge_dep, cuda_headers],
  override_options: together,
  install: true,
)
install_symlink('hotforge-nvrtc', pointing_to: bin_from_private / 'hotforge-nvrtc', install_dir: private_folder)

# Whatever has this among its sources gets the compiler built too.
nvrtc_is_built = custom_target(output: 'nvrtc_is_built.hpp', command: 'true', capture: true, depends: hotforge_nvrtc)
