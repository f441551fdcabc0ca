// Types of a user's own that are used as keys.
#pragma once

#include <array>
#include <boost/hana/adapt_struct.hpp>
#include <cstdint>
#include <hotforge/params.hpp>
#include <span>

enum class Mode : std::uint8_t { kSlow = 1, kFast = 7 };

/// It has padding, which must stay out of the key.
struct Tile {
  std::int8_t rows = 0;
  double scale = 0;
};
BOOST_HANA_ADAPT_STRUCT(Tile, rows, scale);

struct Strided {
  std::array<std::int64_t, 2> extents{};
  int stride = 1;
};

template <>
struct hotforge::ParamTraits<Strided> {
  static void Encode(hotforge::KeySink auto& sink, const Strided& array) {
    sink.Value(array.stride == 1);
    sink.Shape(hotforge::ElementType::kF32, std::span(array.extents));
  }
};

/// A mark for which callers pass another type. Only the parity of the number is in the key.
struct Parity {};

template <>
struct hotforge::ParamTraits<Parity> {
  using Passed = int;
  static void Encode(hotforge::KeySink auto& sink, int number) { sink.Value(number % 2); }
};
