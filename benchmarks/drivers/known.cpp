#include "files.hpp"
#include "libraries.hpp"

namespace bench::files::known {

void Convolve(const float* x, float* y, std::size_t n) { files::Convolve(x, y, n, kTaps); }
void Modulo(const std::uint32_t* x, std::uint32_t* y, std::size_t n) { files::Modulo(x, y, n, kModulus); }
std::size_t Filter(const std::uint32_t* columns, std::size_t rows) { return files::Filter(columns, rows, kPredicates); }
std::uint64_t HashKeys(const std::uint32_t* keys, std::size_t count) {
  return files::HashKeys(keys, count, kKeyBytes, kSeed);
}
void Product(const double* a, const double* b, double* out) { libraries::Product(a, b, out, kSide); }
void SolveByLu(const double* a, const double* b, double* out) { libraries::SolveByLu(a, b, out, kSide); }
void Resize(const unsigned char* in, unsigned char* out) {
  libraries::Resize(in, kLargePicture, out, kSmallPicture, 3);
}

}  // namespace bench::files::known
