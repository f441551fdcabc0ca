// nanopb's pb_encode and pb_decode, which interpret a message's descriptor.

#include <pb_decode.h>
#include <pb_encode.h>
#include <reading.pb.h>

#include <algorithm>
#include <span>
#include <string_view>

#include "samples.hpp"

namespace engines {

void Encode(const pb_msgdesc_t& descriptor, std::span<const wire_Reading> messages, std::span<Bytes> encoded) {
  for (std::size_t i = 0; i < messages.size(); ++i) {
    pb_ostream_t stream = pb_ostream_from_buffer(encoded[i].data.data(), encoded[i].data.size());
    encoded[i].size = pb_encode(&stream, &descriptor, &messages[i]) ? stream.bytes_written : 0;
  }
}

void Decode(const pb_msgdesc_t& descriptor, std::span<const Bytes> encoded, std::span<Sample> samples) {
  for (std::size_t i = 0; i < encoded.size(); ++i) {
    pb_istream_t stream = pb_istream_from_buffer(encoded[i].data.data(), encoded[i].size);
    wire_Reading message;
    if (!pb_decode(&stream, &descriptor, &message)) continue;
    samples[i] = {message.time,      message.value,       message.sensor, message.retries,
                  message.place.row, message.place.shelf, message.drift,  message.alarm};
    std::ranges::copy(std::string_view(message.unit), samples[i].unit.begin());
  }
}

}  // namespace engines

#ifndef BASELINE
#include "race.hpp"

// A descriptor does not say how long its arrays are. The first word of a field has the logarithm of its number of words
// in the low two bits, and its type in the second byte. Each array ends with a null.
void HotforgeConstants(hotforge::Constants& keep, const pb_msgdesc_t& descriptor) {
  std::size_t words = 0, submessages = 0;
  for (pb_size_t field = 0; field < descriptor.field_count; ++field) {
    const std::uint32_t first = descriptor.field_info[words];
    words += std::size_t{1} << (first % 4);
    if (PB_LTYPE_IS_SUBMSG(first >> 8)) ++submessages;
  }
  keep.Array(descriptor.field_info, words + 1);
  keep.Array(descriptor.submsg_info, submessages + 1);
  keep(descriptor.field_count, descriptor.required_field_count, descriptor.largest_tag, descriptor.field_callback);
  if (descriptor.default_value == nullptr) keep(descriptor.default_value);
}

int main() {
  using namespace engines;
  std::vector<wire_Reading> messages;
  for (const Sample& sample : MakeSamples()) {
    wire_Reading& message = messages.emplace_back();
    message.time = sample.time;
    message.sensor = sample.sensor;
    message.value = sample.value;
    message.drift = sample.drift;
    message.retries = sample.retries;
    message.alarm = sample.alarm;
    std::ranges::copy(sample.unit, message.unit);
    message.place = {sample.row, sample.shelf};
    message.has_drift = message.has_retries = message.has_alarm = message.has_unit = message.has_place = true;
  }
  const pb_msgdesc_t& descriptor = wire_Reading_msg;
  Race<Encode, Bytes>(
      "nanopb encode", messages.size(), descriptor, descriptor,
      [&](const auto& encode, auto results) { encode(messages, results); }, WithConst{"8"},
      WithStable{"1.2 of the time with Const"});

  std::vector<Bytes> encoded(messages.size());
  Plain(Encode)(descriptor, messages, encoded);
  TruncateSome(encoded);
  Race<Decode, Sample>(
      "nanopb decode", encoded.size(), descriptor, descriptor,
      [&](const auto& decode, auto results) { decode(encoded, results); }, WithConst{"3"});
}
#endif
