#include "compiled.hpp"

#include <algorithm>
#include <bit>
#include <boost/crc.hpp>

#include "child/wire.hpp"

namespace hotforge::wire {

using cpu::detail::Compiled;
using cpu::detail::Image;
using cpu::detail::PlainConstant;
using cpu::detail::SourceLine;

template <>
inline constexpr std::tuple kMembers<Image::Import>{&Image::Import::name, &Image::Import::may_be_absent,
                                                    &Image::Import::words};
template <>
inline constexpr std::tuple kMembers<Image::Frame>{&Image::Frame::record, &Image::Frame::function};
template <>
inline constexpr std::tuple kMembers<Image>{&Image::bytes,   &Image::alignment, &Image::own_addresses,
                                            &Image::imports, &Image::exports,   &Image::frames,
                                            &Image::text,    &Image::object,    &Image::section_addresses};
template <>
inline constexpr std::tuple kMembers<PlainConstant>{&PlainConstant::name, &PlainConstant::alignment,
                                                    &PlainConstant::bytes};
template <>
inline constexpr std::tuple kMembers<SourceLine>{&SourceLine::offset, &SourceLine::line, &SourceLine::file};
template <>
inline constexpr std::tuple kMembers<Compiled>{&Compiled::image,           &Compiled::permanent_constants,
                                               &Compiled::permanent_image, &Compiled::ir,
                                               &Compiled::assembly,        &Compiled::host_symbols,
                                               &Compiled::lines,           &Compiled::not_folded,
                                               &Compiled::warning,         &Compiled::features};

}  // namespace hotforge::wire

namespace hotforge::cpu::detail {
namespace {

/// A store of the user's own need not check what it returns.
std::uint32_t Checksum(std::string_view bytes) {
  boost::crc_32_type crc;
  crc.process_bytes(bytes.data(), bytes.size());
  return crc.checksum();
}

bool IsSound(const Compiled& compiled) {
  constexpr std::size_t kMostAlignment = std::size_t{1} << 32;
  const std::size_t size = compiled.image.bytes.size();
  return compiled.image.text <= size &&
         std::ranges::all_of(compiled.lines,
                             [&](const SourceLine& line) { return line.offset <= size - compiled.image.text; }) &&
         std::ranges::all_of(compiled.permanent_constants, [](const PlainConstant& constant) {
           return std::has_single_bit(constant.alignment) && constant.alignment <= kMostAlignment;
         });
}

}  // namespace

std::string Encode(const Image& image) { return wire::Encode(image); }

Artifact ToArtifact(const Compiled& compiled) {
  const std::string body = wire::Encode(compiled);
  return wire::Encode(Checksum(body)) + body;
}

std::optional<Compiled> FromArtifact(std::string_view artifact) {
  std::uint32_t checksum = 0;
  Compiled compiled;
  const bool whole =
      wire::Read(artifact, checksum) && checksum == Checksum(artifact) && wire::Decode(artifact, compiled);
  return whole && IsSound(compiled) ? std::optional(std::move(compiled)) : std::nullopt;
}

}  // namespace hotforge::cpu::detail
