#include "driver_objects.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace driver_double {
namespace {
std::vector<CUstream> streams;
}  // namespace

std::vector<CUcontext> context_stack;
bool in_callback = false;

State& TheState() {
  static State state;
  return state;
}

void Breach(bool breached, const std::string& what) {
  if (breached) TheState().breaches.push_back(what);
}

CUcontext PrimaryContext(int device) {
  static std::array<CUctx_st, 2> contexts;
  return &contexts.at(static_cast<std::size_t>(device));
}

void Renew(CUcontext context) {
  static unsigned long long last_id = 0;
  context->id = ++last_id;
  context->sticky = CUDA_SUCCESS;
}

void ResetContext(CUcontext context) {
  Renew(context);
  std::erase_if(streams, [&](CUstream stream) { return stream->context == context; });
  TheState().modules = TheState().events = TheState().allocations = 0;
}

void SetCurrent(CUcontext context) { context_stack.assign(context != nullptr ? 1 : 0, context); }
CUcontext Current() { return context_stack.empty() ? nullptr : context_stack.back(); }

bool AnyCapture() {
  return std::ranges::any_of(streams, [](CUstream stream) { return stream->capture != nullptr; });
}

bool AnyWork() {
  return std::ranges::any_of(streams,
                             [](CUstream stream) { return stream->context == Current() && !stream->work.empty(); });
}

CUstream NewStream() { return streams.emplace_back(Make<CUstream_st>()); }

void CheckLive(const Owned& object, const char* kind) {
  Breach(object.destroyed || object.context_id != object.context->id, std::string("use of a stale ") + kind);
}

void Enqueue(CUstream stream, std::function<void()> work) {
  CheckLive(*stream, "stream");
  stream->capture != nullptr ? stream->capture->work.push_back(std::move(work))
                             : stream->work.push_back(std::move(work));
}

void RunUpTo(CUstream stream, std::size_t position) {
  while (stream->done < position && !stream->work.empty()) {
    const std::function<void()> work = std::move(stream->work.front());
    stream->work.pop_front();
    work();
    ++stream->done;
  }
}

void RunAll() {
  for (CUstream stream : streams) RunUpTo(stream, SIZE_MAX);
}

void RunAsCallback(CUhostFn function, void* argument) {
  in_callback = true;
  function(argument);
  in_callback = false;
}

void QueueFault(CUstream stream) {
  Enqueue(stream, [stream] { stream->context->sticky = CUDA_ERROR_ILLEGAL_ADDRESS; });
}

void BeginCapture(CUstream stream) { stream->capture = Make<CUgraph_st>(); }
CUgraph EndCapture(CUstream stream) { return std::exchange(stream->capture, nullptr); }

void Replay(CUgraph graph, CUstream stream) {
  for (const auto& work : graph->work) Enqueue(stream, work);
}

void DestroyGraph(CUgraph graph) {
  for (CUmodule module : graph->modules) --module->users;
  for (CUuserObject object : graph->objects) RunAsCallback(object->destroy, object->pointer);
}

}  // namespace driver_double
