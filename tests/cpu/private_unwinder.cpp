// A library with its own copies of libstdc++ and libgcc, which nothing outside it can find.

extern "C" void ThrowPrivately(void* /*unused*/, int x) { throw x; }

extern "C" int CatchPrivately(void (*call)(void* state), void* state) {
  try {
    call(state);
  } catch (const int x) {
    return x;
  }
  return 0;
}
