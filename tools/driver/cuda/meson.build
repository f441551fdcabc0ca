cuda_support = []
foreach name : ['__clang_cuda_runtime_wrapper.h', 'fatbinary', 'texture_fetch_functions.h']
  cuda_support += fs.copyfile(name, install: true, install_dir: private_folder / 'cuda')
endforeach
