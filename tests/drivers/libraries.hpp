// Thin calls of other people's libraries, as they are installed. A driver builds them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace libraries {

// Each takes square matrices of `n` rows.
void Product(const double* a, const double* b, double* out, int n);
void SolveByLlt(const double* a, const double* b, double* out, int n);
void SolveByLu(const double* a, const double* b, double* out, int n);

int Resize(const unsigned char* in, int in_side, unsigned char* out, int out_side, int channels);

std::uint64_t Hash(const void* bytes, std::size_t size, std::uint64_t seed);

std::string Format(std::string_view format, int number, double real, const char* text);

}  // namespace libraries
