#pragma once

#include <chrono>
#include <concepts>
#include <cstdio>

/// Prints the number that `compute` returns, and how long that took.
void Timed(const char* label, const std::invocable auto& compute) {
  const auto start = std::chrono::steady_clock::now();
  const double result = compute();
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
  std::printf("%s: %.2f in %.1f ms\n", label, result, time.count());
}
