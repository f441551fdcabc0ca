foreach line : fs.read('cases.cpp.in').split('\n')
  if line.startswith('#ifdef ')
    name = line.split()[1]
    test(name, find_program('check'), args: [name, cpp.cmd_array(), include_flags], suite: 'misuse', timeout: 120)
  endif
endforeach
