#pragma once

#include <cstddef>
#include <memory>
#include <vector>

namespace hotforge::detail {

class BuildHistory;

/// What the Reporter remembers of one program. Only the Reporter uses it, under its own lock.
struct ProgramReports {
  std::shared_ptr<BuildHistory> history;   // It is null unless the cache has an observer.
  std::vector<std::size_t> warned_topics;  // These are hashes of the warnings that have been given.
};

}  // namespace hotforge::detail
