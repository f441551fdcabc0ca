// Kernels whose loops are in loops.cpp and whose steps are in steps.cpp, so that a constant must cross files.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels.hpp"

namespace bench::files {

float Weigh(const float* x, std::span<const float> taps);
std::uint32_t Wrap(std::uint32_t x, std::uint32_t by);
bool Holds(const Predicate& predicate, std::uint32_t cell);

void Convolve(const float* __restrict x, float* __restrict y, std::size_t n, std::span<const float> taps);
void Modulo(const std::uint32_t* __restrict x, std::uint32_t* __restrict y, std::size_t n, std::uint32_t by);
std::size_t Filter(const std::uint32_t* columns, std::size_t rows, std::span<const Predicate> predicates);
std::uint64_t HashKeys(const std::uint32_t* keys, std::size_t count, std::size_t key_bytes, std::uint64_t seed);

inline constexpr std::size_t kKeyBytes = 24;
inline constexpr std::uint64_t kSeed = 7;
inline constexpr int kSide = 12;
inline constexpr int kLargePicture = 64;
inline constexpr int kSmallPicture = 40;

// Clang builds these with all the other files into one shared object, with link-time optimization.
#pragma GCC visibility push(default)
namespace known {
void Convolve(const float* x, float* y, std::size_t n);
void Modulo(const std::uint32_t* x, std::uint32_t* y, std::size_t n);
std::size_t Filter(const std::uint32_t* columns, std::size_t rows);
std::uint64_t HashKeys(const std::uint32_t* keys, std::size_t count);
void Product(const double* a, const double* b, double* out);
void SolveByLu(const double* a, const double* b, double* out);
void Resize(const unsigned char* in, unsigned char* out);
}  // namespace known
#pragma GCC visibility pop

}  // namespace bench::files
