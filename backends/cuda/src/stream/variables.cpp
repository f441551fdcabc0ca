#include <hotforge/cuda/variables.hpp>

#include "driver/variable_table.hpp"
#include "queue.hpp"

namespace hotforge::cuda {
namespace {

absl::Status NotLoadedYet(const std::string& name) {
  return absl::FailedPreconditionError("no code with the variable " + name +
                                       " has been loaded yet; call the program or its Get first");
}

}  // namespace

Variables::Variables() : Variables(std::vector<std::string>()) {}

Variables::Variables(std::vector<std::string> names)
    : table_(std::make_shared<detail::VariableTable>(std::move(names))) {}

absl::Status Variables::Write(Stream& stream, const std::string& name, const void* from, std::size_t bytes,
                              std::size_t offset) const {
  // A graph would have to repeat the write.
  const bool may_be_early = !stream.IsCapturing();
  const absl::StatusOr<void*> to =
      table_->Find(stream.queue_->context, name, offset, bytes, may_be_early ? from : nullptr);
  if (!to.ok()) return to.status();
  if (*to == nullptr) return may_be_early ? stream.queue_->status : NotLoadedYet(name);
  return stream.CopyIn(*to, from, bytes);
}

absl::Status Variables::Read(Stream& stream, const std::string& name, void* to, std::size_t bytes,
                             std::size_t offset) const {
  const absl::StatusOr<void*> from = table_->Find(stream.queue_->context, name, offset, bytes, nullptr);
  if (!from.ok()) return from.status();
  return *from != nullptr ? stream.CopyOut(to, *from, bytes) : NotLoadedYet(name);
}

}  // namespace hotforge::cuda
