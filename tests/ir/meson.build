filecheck = have_cpu ? llvm['bindir'] / 'FileCheck' : ''
if not have_cpu or not fs.exists(filecheck)
  skipped += {'ir': 'the CPU backend was left out, or its LLVM has no FileCheck'}
  subdir_done()
elif emulated
  skipped += {'ir': 'its script starts the tool without the emulator'}
  subdir_done()
endif

hotforge_step = executable(
  'hotforge-step',
  ['host.cpp', 'main.cpp', 'steps.cpp'],
  link_with: cpu_library,
  include_directories: [cpu_include, cpu_private_include],
  dependencies: [hotforge_dep, llvm_dep],
  override_options: unoptimized,
)
test('compiler steps', find_program('run'), args: [hotforge_step, filecheck], suite: 'ir', timeout: 300)

foreach family : ['x86_64', 'aarch64']
  search = run_command('grep', '-rqx', '; REQUIRES: ' + family, meson.current_source_dir(), check: false)
  if search.returncode() == 0 and family != host_machine.cpu_family()
    skipped += {'compiler steps for ' + family: 'they need the code generator of that processor'}
  endif
endforeach
