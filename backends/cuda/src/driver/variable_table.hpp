#pragma once

#include <absl/status/statusor.h>

#include <cstddef>
#include <hotforge/detail/host/mutex.hpp>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "context.hpp"

namespace hotforge::cuda::detail {

/// Implements `cuda::Variables`: it has the one copy of each variable in each context. Any thread may use it.
///
/// A variable that may be written lasts as long as the table. One that all code so far only reads still has its first
/// value, so it goes with the last module that uses it.
class VariableTable {
 public:
  explicit VariableTable(std::vector<std::string> given) : host_names(std::move(given)) {}

  /// Returns the memory of each variable, and makes and fills what is new.
  absl::StatusOr<StorageRefs> Bind(const std::shared_ptr<Context>& context, std::span<const Variable> variables);

  /// Returns the address of that part of a variable. Until the variable has memory it returns null, and keeps any bytes
  /// at `early_value` to be part of its first value.
  absl::StatusOr<void*> Find(const std::shared_ptr<Context>& context, const std::string& name, std::size_t offset,
                             std::size_t bytes, const void* early_value);

  const std::vector<std::string> host_names;

 private:
  struct Slot {
    std::string definition{};
    Variable::Use use = Variable::Use::kRead;
    std::weak_ptr<const Storage> storage{};
    std::shared_ptr<const Storage> kept{};
    std::vector<std::pair<std::size_t, std::string>> early_writes{};  // Each has an offset.
  };
  using Slots = std::map<std::string, Slot>;

  static absl::StatusOr<std::shared_ptr<const Storage>> Existing(const Slot& slot, const Variable& variable);
  static absl::Status Fill(const Context& context, const Variable& variable, const Storage& storage,
                           const StorageRefs& all, const Slot& slot);

  hotforge::detail::Mutex mutex_;
  // A context outlives its slots, and so is there to free their memory.
  std::map<std::shared_ptr<Context>, Slots> slots_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace hotforge::cuda::detail
