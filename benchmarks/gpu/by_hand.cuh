// These are written for one query or one set of constants. The file that includes this puts them in a namespace.

template <class T>
__device__ T At(const dataframe::Table& table, dataframe::Column column, std::int64_t row) {
  return static_cast<const T*>(table.columns[column])[row];
}

#define FOR_EACH_ROW                                                                       \
  for (std::int64_t row = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x; row < rows; \
       row += std::int64_t{gridDim.x} * blockDim.x)

__global__ void Charge(dataframe::Table table, double* out, std::int64_t rows) {
  using enum dataframe::Column;
  FOR_EACH_ROW out[row] =
      At<double>(table, kPrice, row) * (1 - At<double>(table, kDiscount, row)) * (1 + At<double>(table, kTax, row));
}

__global__ void IsDiscounted(dataframe::Table table, bool* out, std::int64_t rows) {
  using enum dataframe::Column;
  FOR_EACH_ROW {
    const int day = At<int>(table, kShipDay, row);
    const double discount = At<double>(table, kDiscount, row);
    const double quantity = At<double>(table, kQuantity, row);
    out[row] = 731 <= day && day <= 1095 && 0.05 <= discount && discount <= 0.07 && quantity < 24;
  }
}

__global__ void IsPromoted(dataframe::Table table, bool* out, std::int64_t rows) {
  using enum dataframe::Column;
  FOR_EACH_ROW {
    const auto between = [](auto value, auto least, auto most) { return least <= value && value <= most; };
    const auto promotion = [&](int brand, int container, double quantity, int size) {
      return At<int>(table, kBrand, row) == brand &&
             between(At<int>(table, kContainer, row), container, container + 3) &&
             between(At<double>(table, kQuantity, row), quantity, quantity + 10) &&
             between(At<int>(table, kSize, row), 1, size) && between(At<int>(table, kMode, row), 0, 1);
    };
    out[row] = promotion(12, 0, 1, 5) || promotion(23, 8, 10, 10) || promotion(4, 16, 20, 15);
  }
}

#undef FOR_EACH_ROW
