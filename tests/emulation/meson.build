# In the cross build of scripts/arm-root, qemu-user runs the tests. This lists those that it cannot run, and why.
emulated = meson.get_external_property('emulator', '') != ''
emulation_args = []
emulation_env = {}
newest_cpu_env = {}
isolated_emulation_args = []
if not emulated
  subdir_done()
endif

# Scripts start Arm programs with the first, and find Arm libraries under the second.
emulation_env = {
  'HOTFORGE_TEST_EMULATOR': meson.get_external_property('emulator'),
  'HOTFORGE_TEST_ROOT': meson.get_external_property('sys_root'),
}

# Some tests run on a processor with SVE, pointer authentication and BTI, whose model LLVM does not know.
newest_cpu_env = emulation_env + {'QEMU_CPU': 'max,pauth-impdef=on'}

no_seccomp = 'qemu-user refuses seccomp filters'
no_spawn_errors = 'qemu-user loses the errors of posix_spawn'
no_threads_after_fork = 'qemu-user aborts if the child of a process with threads starts one'
cases = {
  'whichever file operation fails*': no_seccomp,
  'a listing fails if it cannot examine one of the files': no_seccomp,
  'the same holds where membarrier is not allowed': no_seccomp,
  'alone: until an arena can be made*': 'qemu-user writes /proc/self/maps to a file, which the test forbids',
  'a compile has a memory limit': 'qemu-user ignores RLIMIT_AS',
  'a compiler that is missing*': no_spawn_errors,
  'children that are killed or stopped*': 'an emulated compiler does not start within its 300 ms',
  'what a host prints to its closed standard streams*': 'twenty emulated compilers do not start within its 30 seconds',
  'a process that is forked during a compile*': no_threads_after_fork,
  'a process that is forked at any moment*': no_threads_after_fork,
  'a child forked between builds*': no_threads_after_fork,
  'a child that is forked in compiled code*': no_threads_after_fork,
  'threads share an interpreter while*': 'its emulated compiles outlast its alarm',
  'random patterns': 'an emulated compile can outlast compile_timeout',
  'a forked process does not keep its dead parent*': 'qemu-user ignores MADV_DONTFORK',
}
subcases = {'its kernel has no pidfd': no_seccomp}

emulation_args = ['--test-case-exclude=' + ','.join(cases.keys()), '--subcase-exclude=' + ','.join(subcases.keys())]
skipped += cases + subcases + {'isolation packages with a missing compiler': no_spawn_errors}

# These do run with the compiler in process, which has no deadline.
slow_compiles = ['Eigen*', 'fmt gives*', 'a long chain is right*']
isolated_emulation_args = ['--test-case-exclude=' + ','.join(slow_compiles + cases.keys())]
foreach name : slow_compiles
  skipped += {name + ' without LLVM': 'an emulated compile can outlast compile_timeout'}
endforeach
