parts = []
foreach part, built : {'store': have_store, 'cpu': have_cpu, 'cpu-isolated': have_isolated, 'cuda': have_cuda, 'redis': have_redis}
  parts += built ? part : []
endforeach

foreach file : ['hotforge-config.cmake', 'hotforge-config-version.cmake']
  configure_file(
    input: file + '.in',
    output: file,
    configuration: {'VERSION': meson.project_version(), 'PARTS': ' '.join(parts)},
    format: 'cmake@',
    install_dir: get_option('libdir') / 'cmake/hotforge',
  )
endforeach
