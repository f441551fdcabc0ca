#include <boost/crc.hpp>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>

#include "child/wire.hpp"
#include "exchange/compiled.hpp"
#include "load/arena.hpp"
#include "load/mapped_image.hpp"

namespace {

using namespace hotforge::cpu::detail;

/// Returns an artifact that has something in every list, without its checksum.
std::string SoundBody() {
  const Image image{std::string(64, 'x'), 16, {8}, {{"f", false, {16}}}, {{"entry", 24}}, {{32, 24}}, 24,
                    std::string(16, 'o'), {8}};
  return ToArtifact(
             {image, {{"c", 8, "bytes"}}, image, "ir", "assembly", {{"f", 1}}, {{0, 1, "file"}}, "", "", {"avx"}})
      .substr(sizeof(std::uint32_t));
}

void TryToLoad(const std::string& body) {
  // No fuzzer finds a checksum, so it is added here.
  boost::crc_32_type crc;
  crc.process_bytes(body.data(), body.size());
  const std::optional<Compiled> compiled = FromArtifact(hotforge::wire::Encode(std::uint32_t{crc.checksum()}) + body);
  if (!compiled) return;
  if (!FromArtifact(ToArtifact(*compiled))) std::abort();
  const auto resolve = [](std::string_view name) -> const void* { return name.size() % 2 == 1 ? "" : nullptr; };
  Map(compiled->image, resolve).IgnoreError();
  if (compiled->permanent_image) Map(*compiled->permanent_image, resolve).IgnoreError();
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  OpenArena();
  TryToLoad(std::string(reinterpret_cast<const char*>(data), size));
  // The input is also taken as changes to a sound artifact: two bytes for a place, and one for its new value.
  std::string body = SoundBody();
  for (std::size_t i = 0; i + 3 <= size; i += 3)
    body[(data[i] + 256U * data[i + 1]) % body.size()] = static_cast<char>(data[i + 2]);
  TryToLoad(body);
  return 0;
}
