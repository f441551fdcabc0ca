constexpr int kOffset = 300000;
