#pragma once

namespace dataframe {

/// Holds the device's address of each column.
struct Table {
  const void* columns[12];
};

}  // namespace dataframe
