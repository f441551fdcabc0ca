#pragma once

#include <absl/status/status.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <concepts>
#include <cstdint>
#include <hotforge/stream/stream.hpp>
#include <string>
#include <thread>
#include <vector>

namespace hotforge::testing {

/// This is how much of the device's memory `CheckStreamLaws` needs.
inline constexpr std::size_t kStreamLawBytes = 16;

/// Checks two new streams of one device against the `Stream` concept's rules, and names the first that they break.
/// `memory` must point to `kStreamLawBytes` bytes on that device. `make_fail` must queue work that fails on the stream
/// that it is given. It is called last, because the failure may leave the device unusable.
template <Stream S, std::invocable<S&> MakeFail>
absl::Status CheckStreamLaws(S& one, S& two, void* memory, const MakeFail& make_fail) {
  absl::Status status;
  const auto law = [&status](bool holds, const std::string& that) {
    if (!holds) status.Update(absl::FailedPreconditionError("the stream breaks the law that " + that));
  };
  auto* device = static_cast<std::uint8_t*>(memory);
  const std::array<std::uint8_t, 4> in{1, 2, 3, 4};
  std::array<std::uint8_t, 8> out{};
  status.Update(one.Fill(device, 9, kStreamLawBytes));
  status.Update(one.CopyIn(device + 1, in.data(), in.size()));
  status.Update(one.CopyWithin(device + 6, device + 3, 2));
  status.Update(Upload(one, device + 5, std::vector<std::uint8_t>{7}));
  status.Update(one.CopyIn(nullptr, nullptr, 0));
  status.Update(one.CopyOut(out.data(), device, out.size()));
  status.Update(one.Synchronize());
  law(out == std::array<std::uint8_t, 8>{9, 1, 2, 3, 4, 7, 3, 4}, "fills and copies run in order");

  auto event = one.CreateEvent();
  if (!event.ok()) return event.status();
  law(event->Query().value_or(false) && two.WaitFor(*event).ok(),
      "an event that was never recorded stands for no work");

  std::vector<int> order;
  const auto note = [&order](int step) { return [&order, step](const absl::Status&) { order.push_back(step); }; };
  status.Update(one.Then([](const absl::Status&) { std::this_thread::sleep_for(std::chrono::milliseconds(20)); }));
  status.Update(one.Then(note(1)));
  status.Update(one.Record(*event));
  status.Update(two.WaitFor(*event));
  status.Update(two.Then(note(2)));
  status.Update(two.Record(*event));
  status.Update(event->Synchronize());
  law(order == std::vector{1, 2}, "a wait orders two streams, though its event is recorded again");
  law(event->Query().value_or(false), "an event that was waited for is done");
  status.Update(one.Synchronize());
  status.Update(two.Synchronize());

  std::vector<bool> told_ok;
  make_fail(one);
  one.Then([&told_ok](const absl::Status& so_far) { told_ok.push_back(so_far.ok()); }).IgnoreError();
  law(!one.Synchronize().ok(), "an error reaches the caller");
  law(!one.Fill(device, 0, 1).ok() && !one.Synchronize().ok(), "an error sticks");
  law(told_ok == std::vector{false}, "a callback runs once, with the error");
  return status;
}

}  // namespace hotforge::testing
