cmake_minimum_required(VERSION 3.20)
project(released C CXX)
find_package(hotforge 0.2 REQUIRED COMPONENTS store)

add_executable(core core.cpp)
target_link_libraries(core PRIVATE hotforge::store)

if(TARGET hotforge::cpu)
  add_library(kernels OBJECT)
  target_link_libraries(kernels PRIVATE hotforge::cpu-isolated hotforge::store)
  hotforge_compile_with_drivers(kernels cpu.cpp in_c.c)
  add_executable(isolated)
  target_link_libraries(isolated PRIVATE kernels hotforge::cpu-isolated hotforge::store)

  add_executable(embedded embedded.cpp)
  target_link_libraries(embedded PRIVATE hotforge::cpu)
  hotforge_embed_kernels(embedded embedded.cpp FLAGS -DBONUS=10)
endif()

if(TARGET hotforge::cuda)
  add_executable(cuda cuda.cpp)
  target_link_libraries(cuda PRIVATE hotforge::cuda hotforge::store)
  hotforge_embed_cuda(cuda scale.cu INCLUDE_DIRECTORIES headers)
endif()

if(TARGET hotforge::redis)
  add_executable(redis redis.cpp)
  target_link_libraries(redis PRIVATE hotforge::redis)
endif()
