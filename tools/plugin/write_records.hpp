#pragma once

#include "select.hpp"
#include "snapshot.hpp"

namespace hotforge::plugin {

/// Adds the snapshot and the records of object_records.hpp to the host's module. They take the address of all that the
/// snapshot mentions, so later passes cannot split, shrink or drop any of that.
void WriteRecords(llvm::Module& module, const Selection& selection, const Snapshot& snapshot);

}  // namespace hotforge::plugin
