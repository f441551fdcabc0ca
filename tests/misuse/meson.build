test('misuse', find_program('check'), args: [cpp.cmd_array(), include_flags], suite: 'misuse', timeout: 600, priority: 1)
