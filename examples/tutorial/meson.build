project('tutorial', 'cpp', default_options: ['cpp_std=c++20', 'buildtype=release'])
hotforge = [dependency('hotforge-cpu-isolated', version: '>=0.3'), dependency('hotforge-store')]
executable('step5', 'step5.cpp', 'formula.cpp', dependencies: hotforge)
