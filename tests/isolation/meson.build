if not have_isolated
  skipped += {'isolation': 'the CPU backend or the stores were left out'}
  subdir_done()
endif

unit_sources += {'isolation': ['compiling_test.cpp', 'host_behaviour_test.cpp']}
compiler_to_run = meson.get_external_property('emulated_compiler', hotforge_compiler.full_path())
unit_env += {'HOTFORGE_TEST_COMPILER': compiler_to_run}

app = static_library('app', 'app.cpp', dependencies: hotforge_cpu_isolated_dep, override_options: unoptimized)
apps = []
foreach name, package : {'with_llvm': hotforge_cpu_dep, 'without_llvm': hotforge_cpu_isolated_dep}
  apps += executable('app_' + name, link_whole: app, link_language: 'cpp', dependencies: [kernels_dep, package, hotforge_store_dep])
endforeach
test('isolation packages', find_program('packages'), args: [apps, compiler_to_run, cpp.cmd_array(), include_flags],
     env: emulation_env, suite: 'isolation', timeout: 120)
