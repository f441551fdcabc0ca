test('layers', find_program('layers'), args: meson.project_source_root(), suite: 'headers')

header_roots = []
header_flags = (have_cpu ? llvm_cflags : []) + (have_cuda ? ['-idirafter', cuda_root / 'include'] : [])
foreach root, built : {'include': have_store, 'backends/cpu/include': have_cpu, 'backends/cuda/include': have_cuda,
                       'backends/redis/include': have_redis}
  if built
    header_roots += meson.project_source_root() / root
    header_flags += '-I' + header_roots[-1]
  endif
endforeach
if header_roots.length() > 0
  test('alone', find_program('alone'), args: [header_roots, '--', cpp.cmd_array(), include_flags, header_flags],
       suite: 'headers', timeout: 900, priority: 1)
endif

test('digests', find_program('digests'), args: source_digest.full_path(), suite: 'headers')
