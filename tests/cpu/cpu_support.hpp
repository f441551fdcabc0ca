#pragma once

#include <hotforge/cpu/backend.hpp>
#include <hotforge/hotforge.hpp>
#include <utility>

#include "checks.hpp"
#include "processors.hpp"

namespace test {

namespace cpu = hotforge::cpu;
using hotforge::Const;

/// A program in a cache of its own, which it outlives.
template <hotforge::FunctionType F>
hotforge::Program<cpu::Backend, F> Define(auto source, cpu::Options options = {}) {
  return hotforge::Cache(cpu::Backend::Create(std::move(options)).value()).template Define<F>("f", std::move(source));
}

}  // namespace test

#define CHECK_LACKS(text, part) CHECK_MESSAGE((text).find(part) == std::string::npos, text)
