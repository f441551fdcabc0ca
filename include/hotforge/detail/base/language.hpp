#pragma once

// The lowest headers include this, so that it is the first error under an older standard.
#if __cplusplus <= 201703L
#error "hotforge: this needs C++20; compile with -std=c++20 or later"
#endif
