#pragma once

// These name processors and instructions of the kind of machine that the tests are built for.
namespace test {

#ifdef __x86_64__
inline constexpr bool kIsX86 = true;
#else
inline constexpr bool kIsX86 = false;
#endif

/// Every machine can run its code.
inline constexpr const char* kOldestCpu = kIsX86 ? "x86-64" : "generic";
/// Every server can run its code.
inline constexpr const char* kOldCpu = kIsX86 ? "x86-64-v2" : "cortex-a53";

}  // namespace test
