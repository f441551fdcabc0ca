#include "libraries.hpp"

#define FMT_HEADER_ONLY
#define STB_IMAGE_RESIZE_IMPLEMENTATION
#define XXH_IMPLEMENTATION
#define XXH_STATIC_LINKING_ONLY
#include <fmt/format.h>
#include <stb_image_resize.h>
#include <xxhash.h>

#include <Eigen/Cholesky>
#include <Eigen/LU>

namespace libraries {

using In = Eigen::Map<const Eigen::MatrixXd>;
using Out = Eigen::Map<Eigen::MatrixXd>;
using Column = Eigen::Map<const Eigen::VectorXd>;
using OutColumn = Eigen::Map<Eigen::VectorXd>;

void Product(const double* a, const double* b, double* out, int n) {
  Out(out, n, n).noalias() = In(a, n, n) * In(b, n, n);
}

void SolveByLlt(const double* a, const double* b, double* out, int n) {
  OutColumn(out, n) = In(a, n, n).llt().solve(Column(b, n));
}

void SolveByLu(const double* a, const double* b, double* out, int n) {
  OutColumn(out, n) = In(a, n, n).partialPivLu().solve(Column(b, n));
}

int Resize(const unsigned char* in, int in_side, unsigned char* out, int out_side, int channels) {
  return stbir_resize_uint8(in, in_side, in_side, 0, out, out_side, out_side, 0, channels);
}

std::uint64_t Hash(const void* bytes, std::size_t size, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes, size, seed) ^ XXH64(bytes, size, seed);
}

std::string Format(std::string_view format, int number, double real, const char* text) {
  return fmt::format(fmt::runtime(format), number, real, text);
}

}  // namespace libraries
