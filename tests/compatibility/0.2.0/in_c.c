long Triple(long x) { return 3 * x; }
