// libpcap's interpreter of packet filters, with a call for each packet.

#include <pcap/pcap.h>

#include <array>
#include <cstdint>
#include <memory>
#include <random>
#include <vector>

namespace engines {

unsigned Filter(const bpf_program& program, const std::uint8_t* packet, unsigned size) {
  return bpf_filter(program.bf_insns, packet, size, size);
}

}  // namespace engines

#ifndef BASELINE
#include "race.hpp"

void HotforgeConstants(hotforge::Constants& keep, const bpf_insn& step) { keep(step.code, step.k, step.jt, step.jf); }
void HotforgeConstants(hotforge::Constants& keep, const bpf_program& program) {
  keep.Array(program.bf_insns, program.bf_len);
}

namespace {

constexpr unsigned kSize = 64;

struct Packet {
  std::array<std::uint8_t, kSize> bytes;
  unsigned size;
};

/// Returns IPv4 packets in Ethernet frames. Most are TCP to port 443, and a few are cut short.
std::vector<Packet> MakePackets() {
  constexpr unsigned kEtherType = 12, kIp = 14, kTcp = kIp + 20;
  std::mt19937 random(1);
  std::vector<Packet> packets(10'000);
  for (auto& [bytes, size] : packets) {
    const auto put = [&bytes](std::size_t offset, unsigned value) {
      bytes[offset] = static_cast<std::uint8_t>(value >> 8);
      bytes[offset + 1] = static_cast<std::uint8_t>(value);
    };
    for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(random());
    put(kEtherType, 0x0800);
    put(kIp, 0x4500);                              // The version, and the length of the header.
    put(kIp + 6, 0);                               // It is no fragment.
    bytes[kIp + 9] = random() % 10 == 0 ? 17 : 6;  // UDP or TCP.
    put(kTcp + 2, random() % 8 == 0 ? 80 : 443);   // The port that it goes to.
    size = random() % 100 == 0 ? kTcp : kSize;
  }
  return packets;
}

}  // namespace

int main() {
  using namespace engines;
  const std::unique_ptr<pcap_t, decltype(&pcap_close)> capture(pcap_open_dead(DLT_EN10MB, kSize), pcap_close);
  bpf_program program{};
  if (pcap_compile(capture.get(), &program, "tcp port 80", 1, PCAP_NETMASK_UNKNOWN) != 0)
    Fail(pcap_geterr(capture.get()));

  const std::vector<Packet> packets = MakePackets();
  const auto each_packet = [&](const auto& filter, auto results) {
    for (std::size_t i = 0; i < packets.size(); ++i) results[i] = filter(packets[i].bytes.data(), packets[i].size);
  };
  Race<Filter, unsigned>("libpcap, a call a packet", packets.size(), program, program, each_packet, WithConst{},
                         WithBind{"4"}, WithStable{"2"});
  pcap_freecode(&program);
}
#endif
