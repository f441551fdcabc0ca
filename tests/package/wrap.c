// OFFSET comes from the build, so the driver must get the build's flags.
long Wrap(long x, long modulus, int* folded) {
  *folded = __builtin_constant_p(modulus);
  return x % modulus + OFFSET;
}
