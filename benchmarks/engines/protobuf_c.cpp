// protobuf-c's pack and unpack, which interpret a message's descriptor.

#include <reading.pb-c.h>

#include <algorithm>
#include <cstddef>
#include <span>
#include <string_view>
#include <utility>

#include "samples.hpp"

namespace engines {

struct Schema {
  const ProtobufCMessageDescriptor *reading, *place;
};

Schema GetSchema() { return {&wire__reading__descriptor, &wire__place__descriptor}; }

/// Is a message that is filled in anew for each sample.
class Message {
 public:
  explicit Message(const Schema& schema) {
    reading_.base.descriptor = schema.reading;
    place_.base.descriptor = schema.place;
    reading_.place = &place_;
    reading_.has_drift = reading_.has_retries = reading_.has_alarm = 1;
  }
  Message(const Message&) = delete;
  Message& operator=(const Message&) = delete;

  void Fill(const Sample& sample) {
    reading_.time = sample.time;
    reading_.sensor = sample.sensor;
    reading_.value = sample.value;
    reading_.drift = sample.drift;
    reading_.retries = sample.retries;
    reading_.alarm = sample.alarm;
    reading_.unit = const_cast<char*>(sample.unit.data());
    place_.row = sample.row;
    place_.shelf = sample.shelf;
  }
  [[nodiscard]] const ProtobufCMessage& base() const { return reading_.base; }

 private:
  Wire__Reading reading_{};
  Wire__Place place_{};
};

void PackOne(const ProtobufCMessage& message, Bytes* packed) {
  packed->size = protobuf_c_message_pack(&message, packed->data.data());
}

// Packing takes no descriptor, but finds one in each message. So this kernel makes its message itself.
void Pack(const Schema& schema, std::span<const Sample> samples, std::span<Bytes> packed) {
  Message message(schema);
  for (std::size_t i = 0; i < samples.size(); ++i) {
    message.Fill(samples[i]);
    PackOne(message.base(), &packed[i]);
  }
}

/// Holds one unpacked message. With malloc, the race would be mostly malloc's.
struct Arena {
  static void* Allocate(void* self, std::size_t size) {
    auto& arena = *static_cast<Arena*>(self);
    const std::size_t words = (size + sizeof(std::uint64_t) - 1) / sizeof(std::uint64_t);
    if (words > arena.words.size() - arena.used) return nullptr;
    return arena.words.data() + std::exchange(arena.used, arena.used + words);
  }
  static void Free(void* /*self*/, void* /*block*/) {}

  std::array<std::uint64_t, 128> words;
  std::size_t used;
};

void Unpack(const Schema& schema, std::span<const Bytes> packed, std::span<Sample> samples) {
  Arena arena;
  ProtobufCAllocator allocator{Arena::Allocate, Arena::Free, &arena};
  for (std::size_t i = 0; i < packed.size(); ++i) {
    arena.used = 0;
    const auto* message = reinterpret_cast<const Wire__Reading*>(
        protobuf_c_message_unpack(schema.reading, &allocator, packed[i].size, packed[i].data.data()));
    if (message == nullptr) continue;
    samples[i] = {message->time,       message->value,        message->sensor, message->retries,
                  message->place->row, message->place->shelf, message->drift,  message->alarm != 0};
    std::ranges::copy(std::string_view(message->unit), samples[i].unit.begin());
  }
}

}  // namespace engines

#ifndef BASELINE
#include "race.hpp"

void HotforgeConstants(hotforge::Constants& keep, const ProtobufCIntRange& range) {
  keep(range.start_value, range.orig_index);
}
void HotforgeConstants(hotforge::Constants& keep, const ProtobufCMessageDescriptor& descriptor);
void HotforgeConstants(hotforge::Constants& keep, const ProtobufCFieldDescriptor& field) {
  keep(field.id, field.label, field.type, field.flags, field.offset, field.quantifier_offset);
  if (field.type == PROTOBUF_C_TYPE_MESSAGE) keep.Object<ProtobufCMessageDescriptor>(field.descriptor);
  if (field.default_value == nullptr) keep.Object<char>(field.default_value);
}
void HotforgeConstants(hotforge::Constants& keep, const ProtobufCMessageDescriptor& descriptor) {
  keep(descriptor.magic, descriptor.sizeof_message, descriptor.message_init);
  keep(descriptor.n_fields, descriptor.n_field_ranges);
  keep.Array(descriptor.fields, descriptor.n_fields);
  keep.Array(descriptor.field_ranges, descriptor.n_field_ranges + 1);
}
void HotforgeConstants(hotforge::Constants& keep, const ProtobufCMessage& message) { keep(message.descriptor); }
namespace engines {
void HotforgeConstants(hotforge::Constants& keep, const Schema& schema) { keep(schema.reading, schema.place); }
}  // namespace engines

int main() {
  using namespace engines;
  const std::vector<Sample> samples = MakeSamples();
  const Schema schema = GetSchema(), plain_schema = Plain(GetSchema)();
  Race<Pack, Bytes>(
      "protobuf-c pack", samples.size(), schema, plain_schema,
      [&](const auto& pack, auto results) { pack(samples, results); }, WithConst{"3.5"},
      WithStable{"1.2 of the time with Const"});

  // Packing calls no function through a descriptor, so both builds can take this message.
  Message message(schema);
  const auto one_by_one = [&](const auto& pack, auto results) {
    for (std::size_t i = 0; i < samples.size(); ++i) {
      message.Fill(samples[i]);
      pack(&results[i]);
    }
  };
  Race<PackOne, Bytes>("protobuf-c pack, a call a message", samples.size(), message.base(), message.base(), one_by_one,
                       WithConst{}, WithStable{"1.2 of the time with Const"});

  std::vector<Bytes> packed(samples.size());
  Plain(Pack)(plain_schema, samples, packed);
  TruncateSome(packed);
  Race<Unpack, Sample>(
      "protobuf-c unpack", packed.size(), schema, plain_schema,
      [&](const auto& unpack, auto results) { unpack(packed, results); }, WithConst{"2"});
}
#endif
