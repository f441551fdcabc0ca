#include "convolve.hpp"

#include <algorithm>
#include <hotforge/cpu/kernel.hpp>

void Convolve(Pixels padded, std::span<const float> weights, int side, float bias, std::uint8_t* __restrict out) {
  const auto [padded_height, padded_width, channels] = padded.extents;
  const std::int64_t stride = padded_width * channels;
  const std::int64_t row_size = (padded_width - side + 1) * channels;
  for (std::int64_t y = 0; y <= padded_height - side; ++y) {
    for (std::int64_t x = 0; x < row_size; ++x) {
      const float* weight = weights.data();
      float sum = bias + 0.5F;
      for (std::int64_t dy = 0; dy < side; ++dy) {
        for (std::int64_t dx = 0; dx < side; ++dx) {
          sum += *weight++ * static_cast<float>(padded.data[(y + dy) * stride + x + dx * channels]);
        }
      }
      out[y * row_size + x] = static_cast<std::uint8_t>(std::clamp(sum, 0.0F, 255.0F));
    }
  }
}
HOTFORGE_KERNEL(Convolve);
