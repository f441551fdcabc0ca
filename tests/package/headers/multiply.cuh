__device__ inline float Multiply(float a, float b) { return a * b; }
