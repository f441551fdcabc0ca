#pragma once

#include <cuda.h>
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>

// Calls the driver as a user's own code would, without linking it, so that a machine with none can start the program.
#define DRIVER_NAME(name) #name
#define DRIVER(name) reinterpret_cast<decltype(&(name))>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), DRIVER_NAME(name)))

#define MUST(...)                                                      \
  do {                                                                 \
    if (const CUresult result = __VA_ARGS__; result != CUDA_SUCCESS) { \
      std::printf("%s gave %d\n", #__VA_ARGS__, result);               \
      std::exit(1);                                                    \
    }                                                                  \
  } while (false)
