#include "ordinary_loops.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <hotforge/cpu/kernel.hpp>

// NOLINTBEGIN(*-implicit-widening-of-multiplication-result, *-misplaced-widening-cast): people index with int.
namespace ordinary_loops {
namespace {

void Product(const float* a, const float* b, float* c, int n) {
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < n; ++j) c[i * n + j] = 0;
    for (int k = 0; k < n; ++k) {
      for (int j = 0; j < n; ++j) c[i * n + j] += a[i * n + k] * b[k * n + j];
    }
  }
}

void Restricted(const float* __restrict a, const float* __restrict b, float* __restrict c, int n) {
  Product(a, b, c, n);
}

void ProductByDots(const float* a, const float* b, float* c, int n) {
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < n; ++j) {
      float sum = 0;
      for (int k = 0; k < n; ++k) sum += a[i * n + k] * b[k * n + j];
      c[i * n + j] = sum;
    }
  }
}

void ProductInPlace(const float* a, const float* b, float* c, int n) {
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < n; ++j) {
      c[i * n + j] = 0;
      for (int k = 0; k < n; ++k) c[i * n + j] += a[i * n + k] * b[j * n + k];
    }
  }
}

void MatrixByVector(const float* a, const float* b, float* c, int n) {
  for (int i = 0; i < n; ++i) {
    float sum = 0;
    for (int k = 0; k < n; ++k) sum += a[i * n + k] * b[k];
    c[i] = sum;
  }
}

void OuterProduct(const float* a, const float* b, float* c, int n) {
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < n; ++j) c[i * n + j] = a[i] * b[j];
  }
}

void Transpose(const float* a, const float* /*b*/, float* c, int n) {
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < n; ++j) c[j * n + i] = a[i * n + j];
  }
}

void Substitute(const float* a, const float* b, float* c, int n) {
  for (int i = 0; i < n; ++i) {
    c[i] = b[i];
    for (int j = 0; j < i; ++j) c[i] -= a[i * n + j] * c[j];
    c[i] /= static_cast<float>(n);
  }
}

void Convolve(const float* a, const float* b, float* c, int n) {
  for (int i = 0; i < kRows; ++i) {
    float sum = 0;
    for (int k = 0; k < n; ++k) sum += a[i + k] * b[k];
    c[i] = sum;
  }
}

void Stencil(const float* a, const float* /*b*/, float* c, int n) {
  for (int y = 1; y < n - 1; ++y) {
    for (int x = 1; x < n - 1; ++x) {
      c[y * n + x] = (a[y * n + x - 1] + a[y * n + x + 1] + a[(y - 1) * n + x] + a[(y + 1) * n + x]) / 4;
    }
  }
}

void Filter(const float* a, const float* b, float* c, int n) {
  for (int y = 0; y < n - 2; ++y) {
    for (int x = 0; x < n - 2; ++x) {
      float sum = 0;
      for (int k = 0; k < 9; ++k) sum += a[(y + k / 3) * n + x + k % 3] * b[k];
      c[y * n + x] = sum;
    }
  }
}

void Pool(const float* a, const float* /*b*/, float* c, int n) {
  for (int y = 0; y < n / 2; ++y) {
    for (int x = 0; x < n / 2; ++x) {
      const float* corner = a + 2 * (y * n + x);
      c[y * (n / 2) + x] = std::max(std::max(corner[0], corner[1]), std::max(corner[n], corner[n + 1]));
    }
  }
}

void RowSums(const float* a, const float* /*b*/, float* c, int n) {
  for (int i = 0; i < kRows; ++i) {
    c[i] = 0;
    for (int k = 0; k < n; ++k) c[i] += a[i * n + k];
  }
}

void ColumnSums(const float* a, const float* /*b*/, float* c, int n) {
  std::fill_n(c, n, 0.F);
  for (int i = 0; i < kRows; ++i) {
    for (int k = 0; k < n; ++k) c[k] += a[i * n + k];
  }
}

void NearestInRows(const float* a, const float* b, float* c, int n) {
  for (int i = 0; i < kRows; ++i) {
    int best = 0;
    for (int k = 1; k < n; ++k) best = std::abs(a[i * n + k] - b[i]) < std::abs(a[i * n + best] - b[i]) ? k : best;
    c[i] = static_cast<float>(best);
  }
}

void ByteDistances(const float* a, const float* b, float* c, int n) {
  const auto* rows = reinterpret_cast<const std::uint8_t*>(a);
  const auto* query = reinterpret_cast<const std::uint8_t*>(b);
  for (int i = 0; i < kRows; ++i) {
    int sum = 0;
    for (int k = 0; k < n; ++k) sum += std::abs(rows[i * n + k] - query[k]);
    c[i] = static_cast<float>(sum);
  }
}

void Dot(const float* a, const float* b, float* c, int n) {
  float sum = 0;
  for (int i = 0; i < n; ++i) sum += a[i] * b[i];
  *c = sum;
}

void Histogram(const float* a, const float* /*b*/, float* c, int n) {
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(a);
  std::fill_n(c, 256, 0.F);
  for (int i = 0; i < n; ++i) c[bytes[i]] += 1;
}

void PrefixSums(const float* a, const float* /*b*/, float* c, int n) {
  c[0] = a[0];
  for (int i = 1; i < n; ++i) c[i] = c[i - 1] + a[i];
}

void SummedAreas(const float* a, const float* /*b*/, float* c, int n) {
  for (int y = 0; y < n; ++y) {
    float row = 0;
    for (int x = 0; x < n; ++x) {
      row += a[y * n + x];
      c[y * n + x] = y > 0 ? row + c[(y - 1) * n + x] : row;
    }
  }
}

void ScaleAndAdd(const float* a, const float* b, float* c, int n) {
  for (int i = 0; i < n; ++i) c[i] = 2.5F * a[i] + b[i];
}

void AddBias(const float* a, const float* b, float* c, int n) {
  for (int i = 0; i < kRows; ++i) {
    for (int k = 0; k < n; ++k) c[i * n + k] = std::max(a[i * n + k] + b[k], 0.F);
  }
}

void Reverse(const float* a, const float* /*b*/, float* c, int n) {
  for (int i = 0; i < n; ++i) c[i] = a[n - 1 - i];
}

void Compact(const float* a, const float* b, float* c, int n) {
  for (int i = 0; i < n; ++i) {
    if (a[i] > b[i]) *c++ = a[i];
  }
}

void Polynomial(const float* a, const float* b, float* c, int n) {
  for (int i = 0; i < kRows; ++i) {
    float value = 0;
    for (int k = 0; k < n; ++k) value = value * a[i] + b[k];
    c[i] = value;
  }
}

void Roots(const float* a, const float* /*b*/, float* c, int n) {
  for (int i = 0; i < n; ++i) c[i] = std::sqrt(a[i]);
}

void Softmax(const float* a, const float* /*b*/, float* c, int n) {
  const float most = *std::max_element(a, a + n);
  float sum = 0;
  for (int i = 0; i < n; ++i) sum += c[i] = std::exp(a[i] - most);
  for (int i = 0; i < n; ++i) c[i] /= sum;
}

void NormalizeRows(const float* a, const float* b, float* c, int n) {
  for (int i = 0; i < kRows; ++i) {
    float squares = 0;
    for (int k = 0; k < n; ++k) squares += a[i * n + k] * a[i * n + k];
    const float scale = 1 / std::sqrt(squares);
    for (int k = 0; k < n; ++k) c[i * n + k] = a[i * n + k] * scale * b[k];
  }
}

template <auto Kernel>
Loop Make(const char* name, std::array<int, 4> sizes, int dimensions) {
  return {name, Kernel, hotforge::cpu::FromKernel<Kernel>().template For<Type>(), sizes, dimensions};
}

constexpr std::array kProducts{8, 13, 32, 200};
constexpr std::array kSquares{16, 37, 64, 500};
constexpr std::array kWidths{4, 15, 32, 127};
constexpr std::array kLengths{48, 333, 4096, 100'000};

}  // namespace

std::vector<Loop> All() {
  return {
      Make<Product>("product", kProducts, 2),
      Make<ProductByDots>("product by dots", kProducts, 2),
      Make<ProductInPlace>("product in place", kProducts, 2),
      Make<MatrixByVector>("matrix by vector", kSquares, 2),
      Make<OuterProduct>("outer product", kSquares, 2),
      Make<Transpose>("transpose", kSquares, 2),
      Make<Substitute>("substitution", kSquares, 2),
      Make<Convolve>("convolution", kWidths, 0),
      Make<Stencil>("stencil", kSquares, 2),
      Make<Filter>("3x3 filter", kSquares, 2),
      Make<Pool>("pooling", kSquares, 2),
      Make<RowSums>("row sums", kWidths, 0),
      Make<ColumnSums>("column sums", kWidths, 0),
      Make<NearestInRows>("nearest in rows", kWidths, 0),
      Make<ByteDistances>("byte distances", kWidths, 0),
      Make<Dot>("dot", kLengths, 1),
      Make<Histogram>("histogram", kLengths, 1),
      Make<PrefixSums>("prefix sums", kLengths, 1),
      Make<SummedAreas>("summed areas", kSquares, 2),
      Make<ScaleAndAdd>("scale and add", kLengths, 1),
      Make<AddBias>("add bias", kWidths, 0),
      Make<Reverse>("reverse", kLengths, 1),
      Make<Compact>("compact", kLengths, 1),
      Make<Polynomial>("polynomial", kWidths, 0),
      Make<Roots>("square roots", kLengths, 1),
      Make<Softmax>("softmax", kLengths, 1),
      Make<NormalizeRows>("normalize rows", kWidths, 0),
  };
}

Loop RestrictedProduct() { return Make<Restricted>("restricted product", kProducts, 2); }

}  // namespace ordinary_loops
// NOLINTEND(*-implicit-widening-of-multiplication-result, *-misplaced-widening-cast)
