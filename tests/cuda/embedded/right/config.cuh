constexpr int kRight = 20000;
