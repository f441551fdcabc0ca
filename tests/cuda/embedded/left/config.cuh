constexpr int kLeft = 1000;
