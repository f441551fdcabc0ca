#include "variable_table.hpp"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <cstring>

namespace hotforge::cuda::detail {
namespace {

using hotforge::detail::Locked;

absl::Status CheckWithin(const std::string& name, std::size_t size, std::size_t offset, std::size_t bytes) {
  if (offset <= size && bytes <= size - offset) return absl::OkStatus();
  return absl::OutOfRangeError(
      absl::StrCat(bytes, " bytes at ", offset, " are not within the variable ", name, ", which has ", size));
}

absl::StatusOr<std::shared_ptr<const Storage>> AllocateFor(Context& context, const Variable& variable) {
  constexpr std::size_t kGivenAlignment = 256;
  const std::size_t bytes = variable.size + (variable.alignment > kGivenAlignment ? variable.alignment : 0);
  CUdeviceptr start = 0;
  const absl::Status status = context.Run("allocating a variable", [&] {
    return variable.is_managed ? context.driver.cuMemAllocManaged(&start, bytes, CU_MEM_ATTACH_GLOBAL)
                               : context.driver.cuMemAlloc(&start, bytes);
  });
  if (!status.ok()) return status;
  const CUdeviceptr aligned = (start + variable.alignment - 1) / variable.alignment * variable.alignment;
  return context.unloader.Adopt(Storage{start, aligned, variable.size});
}

}  // namespace

absl::StatusOr<StorageRefs> VariableTable::Bind(const std::shared_ptr<Context>& context,
                                                std::span<const Variable> variables) {
  if (variables.empty()) return StorageRefs();
  const Locked lock(mutex_);
  Slots& slots = slots_[context];
  std::erase_if(slots,
                [](const auto& slot) { return slot.second.storage.expired() && slot.second.early_writes.empty(); });
  StorageRefs all;
  std::vector<std::size_t> fresh;
  for (const Variable& variable : variables) {
    absl::StatusOr<std::shared_ptr<const Storage>> storage = Existing(slots[variable.name], variable);
    if (storage.ok() && *storage == nullptr) {
      fresh.push_back(all.size());
      storage = AllocateFor(*context, variable);
    }
    if (!storage.ok()) return storage.status();
    all.push_back(*std::move(storage));
  }
  for (const std::size_t i : fresh) {
    if (absl::Status status = Fill(*context, variables[i], *all[i], all, slots[variables[i].name]); !status.ok())
      return status;
  }
  for (std::size_t i = 0; i < variables.size(); ++i) {
    Slot& slot = slots[variables[i].name];
    if (slot.storage.expired()) slot = {variables[i].definition, variables[i].use, all[i]};
    if (slot.storage.lock() != all[i]) continue;
    slot.use = std::max(slot.use, variables[i].use);
    if (slot.use != Variable::Use::kRead) slot.kept = all[i];
  }
  return all;
}

// A constant table may differ between signatures. It then gets memory of its own.
absl::StatusOr<std::shared_ptr<const Storage>> VariableTable::Existing(const Slot& slot, const Variable& variable) {
  std::shared_ptr<const Storage> storage = slot.storage.lock();
  if (storage == nullptr || slot.definition == variable.definition) return storage;
  if (std::max(slot.use, variable.use) != Variable::Use::kWritten) return std::shared_ptr<const Storage>();
  return absl::InvalidArgumentError(absl::StrCat("signatures cannot share the variable ", variable.name,
                                                 ", since its type or its first value differs between them"));
}

absl::Status VariableTable::Fill(const Context& context, const Variable& variable, const Storage& storage,
                                 const StorageRefs& all, const Slot& slot) {
  std::string value = variable.initial;
  for (const Variable::Link& link : variable.links) {
    const std::uint64_t bits = (all[link.target]->address + link.addend) >> link.shift;
    std::memcpy(&value[link.offset], &bits, link.size);
  }
  for (const auto& [offset, bytes] : slot.early_writes) {
    if (absl::Status status = CheckWithin(variable.name, variable.size, offset, bytes.size()); !status.ok())
      return status;
    value.resize(std::max(value.size(), offset + bytes.size()));
    value.replace(offset, bytes.size(), bytes);
  }
  return context.Run("giving a variable its first value",
                     [&] { return context.WriteNow(storage.address, value, variable.size); });
}

absl::StatusOr<void*> VariableTable::Find(const std::shared_ptr<Context>& context, const std::string& name,
                                          std::size_t offset, std::size_t bytes, const void* early_value) {
  if (std::ranges::count(host_names, name) == 0)
    return absl::InvalidArgumentError(absl::StrCat("the name ", name, " was not given to these Variables"));
  const Locked lock(mutex_);
  Slot& slot = slots_[context][name];
  if (slot.kept == nullptr) {
    if (early_value == nullptr) return nullptr;
    std::erase_if(slot.early_writes,
                  [&](const auto& write) { return write.first == offset && write.second.size() <= bytes; });
    slot.early_writes.emplace_back(offset, std::string(static_cast<const char*>(early_value), bytes));
    return nullptr;
  }
  if (absl::Status status = CheckWithin(name, slot.kept->size, offset, bytes); !status.ok()) return status;
  return reinterpret_cast<void*>(slot.kept->address + offset);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace hotforge::cuda::detail
