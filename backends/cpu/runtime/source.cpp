#include <hotforge/cpu/source.hpp>

#include "unit.hpp"

namespace hotforge::cpu {

using detail::AnySource;

Source::Source(detail::KernelSource source) : source_(std::make_shared<const AnySource>(AnySource{source})) {}

Source::Source(detail::CallbackSource source)
    : source_(std::make_shared<const AnySource>(AnySource{std::move(source)})) {}

Source::Source(detail::ModuleSource source)
    : source_(std::make_shared<const AnySource>(AnySource{std::move(source)})) {}

}  // namespace hotforge::cpu
