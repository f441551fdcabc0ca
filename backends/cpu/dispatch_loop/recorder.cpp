#include "recorder.hpp"

#include "interpreter.hpp"
#include "stack_room.hpp"

namespace hotforge::cpu::detail {

std::shared_ptr<const LoopPart> Recorder::MakeStepperPart() {
  return std::make_shared<const LoopPart>(LoopPart{{},
                                                   {{kOnBlockName, reinterpret_cast<const void*>(&OnBlock)},
                                                    {kOnProbeName, reinterpret_cast<const void*>(&OnProbe)},
                                                    {kOnMarkerName, reinterpret_cast<const void*>(&OnMarker)}}});
}

void Recorder::Flush(std::optional<Place> next) {
  const Step step{current_.value_or(Place()), {blocks_.data(), block_count_}, {probes_.data(), probe_count_}, next};
  if (current_) interpreter_.Note(step);
  block_count_ = probe_count_ = 0;
}

void Recorder::OnBlock(Stay& stay, std::uint32_t block) noexcept {
  Recorder* const self = stay.recorder;
  if (self == nullptr) return;
  // A loop within one instruction may run for long, and soon has nothing new to show.
  if (std::ranges::count(std::span(self->blocks_.data(), self->block_count_), block) != 0) return;
  if (self->block_count_ == self->blocks_.size()) self->Flush(std::nullopt);
  self->blocks_[self->block_count_++] = block;
}

void Recorder::OnProbe(Stay& stay, std::uint32_t block, std::uint64_t bits, std::uintptr_t address,
                       std::uint32_t size) noexcept {
  constexpr std::int64_t kMostBytesBefore = 16;
  constexpr std::int64_t kMostBytesAfter = 64;
  Recorder* const self = stay.recorder;
  if (self == nullptr || !self->current_) return;
  const auto offset = static_cast<std::int64_t>(address - self->current_->pc);
  if (self->probe_count_ == self->probes_.size()) self->Flush(std::nullopt);
  // What is further off, such as the opcode at a jump's target, says nothing of which code the site is in.
  const bool is_near = size != 0 && offset >= -kMostBytesBefore && offset <= kMostBytesAfter;
  const SiteProfile::Probe probe{bits, is_near ? static_cast<std::int32_t>(offset) : 0, is_near ? size : 0};
  // An address would be another in the next process.
  const bool may_be_address = bits >> 40 != 0 && bits >> 48 == 0;
  self->probes_[self->probe_count_++] = {block, may_be_address ? std::nullopt : std::optional(probe)};
}

int Recorder::OnMarker(Stay& stay, std::uintptr_t pc, std::uint32_t marker) noexcept {
  Recorder* const self = stay.recorder;
  stay.stopped_at = {pc, marker};
  if (self == nullptr) return 1;
  NoteStackOfAStay(stay.stack_top - hotforge::detail::ThisFrame());
  self->Flush(Place{pc, marker});
  self->current_ = self->steps_left_-- > 0 ? std::optional(Place{pc, marker}) : std::nullopt;
  return self->current_ ? 0 : 1;
}

}  // namespace hotforge::cpu::detail
