#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <array>
#include <forward_list>
#include <hotforge/cuda/detail/built_kernel.hpp>
#include <map>

#include "built/records.hpp"
#include "launch.hpp"

namespace hotforge::cuda::detail {

absl::Status EnqueueBuilt(Context& context, const std::shared_ptr<const Module>& module, const LaunchSettings& settings,
                          const Launch& launch, std::span<const void* const> arguments) {
  constexpr std::size_t kUsualMost = 16;
  static constexpr std::array<const void*, 2> kNothing{};  // It stands for a pointer or a span that is not read.
  absl::InlinedVector<void*, kUsualMost> addresses;
  absl::InlinedVector<std::size_t, kUsualMost> sizes;
  absl::InlinedVector<std::shared_ptr<const Storage>, 2> copies;
  std::forward_list<std::string> linked;
  for (const BuiltParameter& parameter : module->built->parameters) {
    const void* address = arguments[addresses.size()];
    if (parameter.image != nullptr && std::ranges::count(module->code.unread_parameters, addresses.size()) != 0) {
      if (parameter.size <= sizeof kNothing) address = static_cast<const void*>(kNothing.data());
    } else if (parameter.image != nullptr) {
      absl::StatusOr<HostImage> image = parameter.image(address);
      if (!image.ok()) return image.status();
      CUdeviceptr start = 0;
      if (!image->pointees.bytes.empty()) {
        absl::StatusOr<std::shared_ptr<const Storage>> copy = context.copies.CopyOf(std::move(image->pointees));
        if (!copy.ok()) return copy.status();
        start = copies.emplace_back(*std::move(copy))->address;
      }
      address = linked.emplace_front(image->parameter.LinkedTo(start)).data();
    }
    addresses.push_back(const_cast<void*>(address));
    sizes.push_back(parameter.size);
  }
  return Enqueue(context, module, settings, launch, {addresses.data(), sizes, copies});
}

struct KernelAsBuilt::State {
  /// Returns the kernel in that context. The runtime owns its module.
  absl::StatusOr<std::shared_ptr<const Module>> In(const Context& context) {
    const hotforge::detail::Locked lock(mutex);
    std::shared_ptr<const Module>& known = by_context[context.id];
    if (known) return known;
    const BuiltKernel& kernel = *source.built;
    Module module{.label = kernel.name, .code = {}, .variables = {}, .built = source.built};
    module.code.launch = {source.shared_memory_carveout, source.cooperative};
    module.code.needs.parameter_count = kernel.parameters.size();
    if (const auto record = RecordOf(kernel); record.ok()) module.code.needs.syncs_grid = (*record)->syncs_grid != 0;
    absl::StatusOr<CUfunction> function;
    absl::Status status = context.Run("preparing the kernel " + kernel.name, [&] {
      function = kernel.find_function(kernel.stub);
      module.function = function.value_or(nullptr);
      return function.ok() ? PrepareKernel(context, module) : CUDA_SUCCESS;
    });
    status.Update(function.status());
    if (!status.ok()) return status;
    return known = std::make_shared<const Module>(std::move(module));
  }

  const Source source;
  hotforge::detail::Mutex mutex{};
  std::map<unsigned long long, std::shared_ptr<const Module>> by_context ABSL_GUARDED_BY(mutex){};
};

KernelAsBuilt::KernelAsBuilt(Source source) : state_(new State{std::move(source)}) {}

bool KernelAsBuilt::has_tiling() const { return static_cast<bool>(state_->source.tiling); }

absl::Status KernelAsBuilt::Enqueue(const Launch& launch, const Specialization* spec,
                                    std::span<const void* const> arguments) const {
  const Destination destination = Destination::Of(launch.stream);
  if (destination.context == nullptr)
    return absl::InvalidArgumentError(state_->source.built->name + ": the launch has no stream");
  Context& context = **destination.context;
  const absl::StatusOr<std::shared_ptr<const Module>> module = state_->In(context);
  if (!module.ok()) return module.status();
  LaunchSettings settings = (*module)->code.launch;
  const absl::Status status = spec != nullptr ? AddTiling(state_->source.tiling(*spec), settings) : absl::OkStatus();
  return status.ok() ? EnqueueBuilt(context, *module, settings, launch, arguments) : status;
}

}  // namespace hotforge::cuda::detail
