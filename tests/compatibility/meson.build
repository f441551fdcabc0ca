foreach release : ['7efb82c', '0.2.0']
  test(
    'release ' + release,
    find_program('check'),
    args: [meson.global_build_root(), release],
    env: {'CXX': ' '.join(cpp.cmd_array())},
    depends: installed,
    suite: 'compatibility',
    timeout: 900,
    priority: 2,
  )
endforeach
