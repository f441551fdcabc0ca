// What??/ "Text" stays text, as does R"(this)".
#include "left/part.cuh"
#include "right/part.cuh"
#include "right/../left/part.cuh"
#include <offset.cuh>
#define FACTOR_HEADER "factor.cuh"
#include FACTOR_HEADER

__global__ void Scale(int* out, int n) { *out = kFactor * n + kLeft + kRight + kOffset + __LINE__; }
