#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "cubin.hpp"
#include "driver_double.hpp"

// The double's objects are never freed, so that a stale handle is noticed and is not a crash.
namespace driver_double {

struct Owned {
  CUcontext context = nullptr;
  unsigned long long context_id = 0;
  bool destroyed = false;
};

}  // namespace driver_double

// NOLINTBEGIN(readability-identifier-naming): cuda.h chose these.
struct CUctx_st {
  unsigned long long id = 0;
  int references = 0;
  CUresult sticky = CUDA_SUCCESS;
};

struct CUmod_st : driver_double::Owned {
  std::vector<std::size_t> parameter_sizes;
  int users = 0;  // Queued launches and living graphs.
  int max_dynamic_shared = 48 << 10;
  int carveout = -1;
  bool syncs_grid = false;
  bool allows_large_clusters = false;
  driver_double::Cubin cubin;
  std::vector<void*> imports;
};

struct CUgraph_st {
  std::vector<std::function<void()>> work;
  std::vector<CUmodule> modules;
  std::vector<CUuserObject> objects;
};

struct CUuserObject_st {
  void* pointer;
  CUhostFn destroy;
};

struct CUstream_st : driver_double::Owned {
  std::deque<std::function<void()>> work;
  std::size_t done = 0;
  CUgraph capture = nullptr;
};

struct CUevent_st : driver_double::Owned {
  CUstream stream = nullptr;
  std::size_t position = 0;
  bool captured = false;
  bool timing = false;
};
// NOLINTEND(readability-identifier-naming)

namespace driver_double {

extern std::vector<CUcontext> context_stack;
extern bool in_callback;

void Breach(bool breached, const std::string& what);
CUcontext PrimaryContext(int device);
bool AnyCapture();
bool AnyWork();
void Renew(CUcontext context);

CUstream NewStream();
/// Notes a breach if it is destroyed, or its context was.
void CheckLive(const Owned& object, const char* kind);
void Enqueue(CUstream stream, std::function<void()> work);
void RunUpTo(CUstream stream, std::size_t position);
void RunAsCallback(CUhostFn function, void* argument);

template <class T>
T* Make() {
  static auto& all = *new std::deque<T>();  // NOLINT(readability-identifier-naming)
  T& object = all.emplace_back();
  if constexpr (std::is_base_of_v<Owned, T>) static_cast<Owned&>(object) = {Current(), Current()->id};
  return &object;
}

}  // namespace driver_double
