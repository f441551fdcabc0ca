#pragma once

#include <cuda.h>

#include <array>
#include <cstddef>
#include <map>
#include <string>
#include <vector>

// A stand-in for libcuda.so.1, for one thread at a time. It runs no kernel. Queued work waits until something
// synchronizes with it, which is the latest that a driver may run it, and each breach of the driver's rules is noted.
namespace driver_double {

struct Launched {
  unsigned long long context_id;
  unsigned shared_bytes;
  int carveout;
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  std::vector<std::string> arguments;
  std::array<unsigned, 3> cluster;
  bool is_cooperative;
  std::vector<void*> imports;  // These are the addresses in the module's table when the kernel ran.
};

struct State {
  std::vector<std::string> breaches;
  std::vector<std::string> calls;
  std::map<std::string, CUresult> fail_next;
  std::vector<std::size_t> parameter_sizes;  // Of the kernels loaded from now on.
  bool syncs_grid = false;                   // Of those too.
  std::vector<Launched> launches;            // Those that have run.
  // Events take each piece of queued work to last a millisecond. This lengthens launches, by their last argument.
  std::map<std::string, int> more_milliseconds;
  int driver_version = 13'000;
  int compute_capability = 90;
  int modules = 0;
  int events = 0;
  int allocations = 0;
  int stalls = 0;  // Counts the loads that found queued work, and would have held up all launches until it was over.
};

State& TheState();

/// Lets every stream finish.
void RunAll();
/// Queues a kernel that ruins the context.
void QueueFault(CUstream stream);
/// Destroys all that the context holds. Its address stays, with a new id.
void ResetContext(CUcontext context);
void SetCurrent(CUcontext context);
CUcontext Current();

void BeginCapture(CUstream stream);
CUgraph EndCapture(CUstream stream);
void Replay(CUgraph graph, CUstream stream);
void DestroyGraph(CUgraph graph);

}  // namespace driver_double
