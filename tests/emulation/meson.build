# In the cross build of scripts/arm-root, qemu-user runs the tests. This lists those that it cannot run, and why.
emulated = meson.get_external_property('emulator', '') != ''
emulation_args = []
emulation_env = {}
if not emulated
  subdir_done()
endif

# Scripts start Arm programs with the first, and find Arm libraries under the second.
emulation_env = {
  'HOTFORGE_TEST_EMULATOR': meson.get_external_property('emulator'),
  'HOTFORGE_TEST_ROOT': meson.get_external_property('sys_root'),
}

no_seccomp = 'qemu-user refuses seccomp filters'
cases = {
  'whichever file operation fails*': no_seccomp,
  'a listing fails if it cannot examine one of the files': no_seccomp,
  'the same holds where membarrier is not allowed': no_seccomp,
}
subcases = {'its kernel has no pidfd': no_seccomp}

emulation_args = ['--test-case-exclude=' + ','.join(cases.keys()), '--subcase-exclude=' + ','.join(subcases.keys())]
skipped += cases + subcases
