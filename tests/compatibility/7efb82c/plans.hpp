// Streams, event pools and plans on the host.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <hotforge/cpu/backend.hpp>
#include <hotforge/cpu/kernel.hpp>
#include <hotforge/cpu/stream.hpp>
#include <hotforge/hotforge.hpp>
#include <hotforge/plan.hpp>
#include <hotforge/plan/addresses.hpp>
#include <hotforge/plan/array.hpp>
#include <hotforge/plan/backend.hpp>
#include <hotforge/plan/buffer.hpp>
#include <hotforge/plan/builder.hpp>
#include <hotforge/plan/format.hpp>
#include <hotforge/plan/layout.hpp>
#include <hotforge/plan/operand.hpp>
#include <hotforge/plan/operation.hpp>
#include <hotforge/plan/profile.hpp>
#include <hotforge/plan/profiler.hpp>
#include <hotforge/plan/runner.hpp>
#include <hotforge/stream/event_pool.hpp>
#include <hotforge/stream/stream.hpp>
#include <hotforge/testing/stream_laws.hpp>
#include <memory>
#include <vector>

#include "check.hpp"
#include "kernels.hpp"

namespace plans {

namespace hf = hotforge;
namespace plan = hotforge::plan;
using Stream = hf::cpu::Stream;
using Runner = plan::Runner<Stream>;
using Floats = std::array<float, 4>;
using ScaleKernel = void(hf::Widenable<hf::Shaped<const float, 1>>, hf::Const<float>, float, float*);

static_assert(hf::Stream<Stream> && hf::HostStream<Stream> && hf::AllocatingStream<Stream>);
static_assert(hf::Event<hf::cpu::Event> && std::same_as<Stream::Event, hf::cpu::Event> && !hf::TimedStream<int>);
static_assert(std::same_as<plan::Backend<Stream>::Executable, plan::Plan<Stream>>);

inline void StreamsRunInOrder() {
  Stream first;
  Stream second;
  const hf::cpu::Buffer memory = Must(first.Allocate(hf::testing::kStreamLawBytes));
  Check(memory.size() == sizeof(Floats) && first.device_id() == second.device_id() && !first.IsCapturing());
  Floats out{};
  CheckOk(first.Fill(memory.data(), 0, memory.size()));
  CheckOk(hf::Upload(first, memory.data(), std::vector<float>{1, 2}));
  CheckOk(first.CopyWithin(memory.data<float>() + 2, memory.data(), sizeof(float)));

  hf::Cache kernels(Must(hf::cpu::Backend::Create()));
  const auto scale = kernels.Define<ScaleKernel>("scale", hf::cpu::FromKernel<Scale>());
  const hf::View<const float, 1> view{memory.data<float>(), {4}};
  CheckOk(first.Launch(Must(scale.Get(view, 2, 0, nullptr)), view, 2.0F, 1.0F, memory.data<float>()));

  const hf::EventPool pool(first, hf::EventPoolOptions{.max_events = 2, .reuse = true});
  const hf::EventPool<Stream>::Handle done = Must(pool.AllocateAndRecord(first));
  CheckOk(done.WaitOn(second));
  CheckOk(second.CopyOut(out.data(), memory.data(), sizeof out));
  auto copied = Must(pool.Allocate(second));
  Check(!copied.Synchronize().ok() && !pool.Allocate(second).ok());
  CheckOk(pool.Record(second, copied));
  CheckOk(copied.Synchronize());
  Check(out == Floats{3, 5, 3, 1} && Must(done.Query()) && copied.sequence() > done.sequence());

  bool called = false;
  const hf::StreamCallback callback = [&called](const absl::Status& status) { called = status.ok(); };
  hf::cpu::Event event = Must(first.CreateEvent());
  CheckOk(first.CopyIn(memory.data(), out.data(), sizeof out));
  CheckOk(first.Then(callback));
  CheckOk(first.Record(event));
  CheckOk(second.WaitFor(event));
  CheckOk(second.Synchronize());
  CheckOk(event.Synchronize());
  Check(called && Must(event.Query()));

  Stream one;
  Stream two;
  CheckOk(hf::testing::CheckStreamLaws(one, two, memory.data(), [](Stream& stream) {
    stream.Enqueue([] { return absl::InternalError("on purpose"); }).IgnoreError();
  }));
}

inline void CheckLayout(const plan::Layout& layout) {
  using enum plan::Layout::Kind;
  for (const plan::Layout::Kind kind : {kKernel, kCopy, kFill, kCallback, kTuple, kSequence}) {
    Check(std::ranges::find(layout.steps, kind, &plan::Layout::Step::kind) != layout.steps.end());
  }
  const auto step = std::ranges::find(layout.steps, "double", &plan::Layout::Step::label);
  Check(step != layout.steps.end() && step->depth == 1 && step->length == 1 && step->live_bytes > 0);
  Check(!step->reads.empty() && step->writes.size() == 1);
  Check(layout.buffers[0].role == plan::Layout::Role::kParameter &&
        layout.buffers[1].role == plan::Layout::Role::kResult);
  const plan::Layout::Buffer& between = layout.buffers[step->writes[0]];
  Check(between.name == "between" && between.role == plan::Layout::Role::kTemporary && between.bytes == 16);
  Check(between.alignment >= 32 && between.first_step < between.end_step && between.offset < layout.arena_bytes);
  Check(Mentions(layout.name, "everything") && !layout.scheduler.empty() && layout.arena_alignment >= 32);
  Check(layout.peak_bytes > 0 && layout.unshared_bytes > 0);
  Check(Mentions(plan::FormatTable(layout), "between") && Mentions(plan::FormatGraphviz(layout), "digraph"));
}

inline void PlansRunTheirSteps() {
  hf::Cache kernels(Must(hf::cpu::Backend::Create()));
  const auto scale = kernels.Define<ScaleKernel>("scale", hf::cpu::FromKernel<Scale>());
  float seen = 0;
  const auto describe = [&](plan::Builder<Stream>& b) {
    const plan::Buffer in = b.Parameter("in", 1);
    const plan::Buffer out = b.Result("out", 2);
    b.Alias(out, in);
    const plan::Value bias = b.Value("bias", 3);
    const plan::Array array{.extents = {b.spec().Extents(1)[0]}, .element_bytes = 4, .alignment = 32};
    const plan::Buffer staged = b.Temporary("staged", plan::ArrayOf<float>({4}));
    const plan::Buffer between = b.Temporary("between", array);
    const plan::Buffer table = b.Temporary("table", plan::ArrayOf<void*>({1}, 8));
    Check(array.bytes() == 16 && in.bytes() == 16 && in.extents() == array.extents);
    const plan::Step loaded = b.Sequence("load", [&] {
      b.CopyIn("stage", staged, in);
      b.Kernel("double", scale, plan::Read(staged.Slice(0, 16).Reshape({4})), 2.0F, bias, plan::Write(between));
    });
    b.Order(loaded, b.Fill("zero", between.Slice(0, 4), 0));
    b.Copy("repeat", between.Slice(4, 4), between.Slice(12, 4));
    const plan::Access access = plan::Update(between);
    Check(access.reads && access.writes && access.buffer.bytes() == 16);
    b.Tuple("point", table, {plan::Read(between)});
    b.Callback("look",
               [&seen](const plan::Addresses& at) {
                 Check(at.size() == 1);
                 seen = (*static_cast<const float* const*>(at[0]))[2];
               },
               {plan::Read(table)});
    b.CopyOut("finish", out, between);
  };
  hf::Cache<plan::Backend<Stream>> cache;
  const auto everything = cache.Define<absl::Status(Runner&, hf::Shaped<const float, 1>, hf::Shaped<float, 1>, float)>(
      "everything", describe);

  Stream stream;
  const Floats in{1, 2, 3, 4};
  const auto run = [&](Runner& runner) {
    Floats out{};
    CheckOk(everything(runner, {in.data(), {4}}, {out.data(), {4}}, 1));
    CheckOk(runner.stream().Synchronize());
    Check(out == Floats{0, 9, 7, 9} && seen == 7);
  };
  alignas(256) std::array<std::byte, 4096> arena{};
  Runner fixed(stream, std::span<std::byte>(arena));
  run(fixed);
  const plan::Allocator allocator = [&arena](std::size_t bytes, std::size_t alignment) {
    Check(bytes <= arena.size() && alignment <= 256);
    return std::shared_ptr<void>(arena.data(), [](void*) {});
  };
  Runner allocating(stream, allocator);
  run(allocating);

  plan::Runner runner(stream);
  plan::Profiler profiler(runner, plan::ProfilerOptions{.max_traced_steps = 100, .clock = nullptr});
  run(runner);
  const plan::Profile profile = Must(profiler.Collect());
  const plan::Profile::Totals& totals = profile.plans.at(0);
  const plan::Profile::Run& latest = profile.latest.at(0);
  Check(totals.runs == 1 && totals.time.count() >= 0 && totals.steps.size() == totals.layout->steps.size());
  Check(latest.marks.size() == latest.layout->steps.size() + 1 && profile.track == Must(profiler.Collect()).track);
  Check(Mentions(plan::FormatTable(profile), "double") && Mentions(plan::FormatTrace(profile), "double"));

  const auto lease = Must(everything.Get(runner, {nullptr, {4}}, {nullptr, {4}}, 0));
  Check(cache.Stats().compiles == 1 && lease.executable().SizeBytes() > 0);
  CheckLayout(lease.executable().layout());
}

/// A backend whose only kernel adds its first item to its second.
struct Adding {
  struct Source {};
  struct Executable {
    void operator()(std::span<const hf::Argument> items) const {
      *static_cast<float*>(const_cast<void*>(items[1].data())) += items[0].Values<float>()[0];
    }
  };
  static absl::StatusOr<Executable> Compile(const Source& /*source*/, const hf::Specialization& /*spec*/) {
    return Executable{};
  }
};

inline void OperationsAreKeyedWithoutLabels() {
  hf::Cache<Adding> kernels;
  const auto add = kernels.Define<void(hf::Dynamic)>("add", Adding::Source{});
  const auto describe = [&add](plan::Builder<Stream>& b) {
    const plan::Operation operation = plan::Operation::From(b.spec(), 1);
    if (operation.name != "add" || !operation.labels.empty()) return absl::UnimplementedError(operation.name);
    const plan::Position position(2, 0);
    Check(position.parameter == 2 && position.item == 0U && position != plan::Position(2));
    b.Parameter("before", position);
    const plan::Buffer sum = b.Result("after", position, plan::ArrayOf<float>({1}));
    const auto amount = static_cast<float>(std::get<double>(operation.attributes.at("amount")));
    b.Kernel("add", add,
             std::vector<plan::Operand>{{.argument = hf::Argument::Constant(amount)},
                                        {.argument = b.spec().Arguments(2)[0], .access = plan::Update(sum)}});
    return absl::OkStatus();
  };
  hf::Cache<plan::Backend<Stream>> cache;
  const auto eager = cache.Define<absl::Status(Runner&, plan::Operation, hf::Dynamic)>("eager", describe);
  Stream stream;
  Runner runner(stream);
  float sum = 1;
  const std::array<std::int64_t, 1> one{1};
  const std::array items{hf::Argument::Shaped(hf::ElementType::kF32, &sum, one)};
  for (const std::int64_t node : {1, 2}) {
    const plan::Operation::Attribute label = node;
    CheckOk(eager(runner, {.name = "add", .attributes = {{"amount", 2.0}}, .labels = {{"node", label}}}, items));
  }
  CheckOk(stream.Synchronize());
  Check(sum == 5 && cache.Stats().compiles == 1);
  Check(absl::IsUnimplemented(eager(runner, {.name = "other"}, items)));
}

}  // namespace plans
