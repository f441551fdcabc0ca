#include "debuggers.hpp"

#include <utility>

using hotforge::cpu::detail::GdbRegistration;

// gdb knows these two by name. They are weak because other JITs in the process, LLVM among them, define them too.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,misc-use-internal-linkage)
extern "C" {
/// The head of the list that gdb reads.
struct GdbDescriptor {
  std::uint32_t version;
  std::uint32_t action;
  GdbRegistration::Listing* changed;
  GdbRegistration::Listing* first;
};
[[gnu::weak, gnu::visibility("default")]] GdbDescriptor __jit_debug_descriptor{1, 0, nullptr, nullptr};
[[gnu::weak, gnu::visibility("default"), gnu::noinline]] void __jit_debug_register_code() {
  asm volatile("" ::: "memory");
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,misc-use-internal-linkage)

namespace hotforge::cpu::detail {
namespace {

enum class Action : std::uint8_t { kRegister = 1, kUnregister = 2 };

void TellGdb(Action action, GdbRegistration::Listing& listing) {
  __jit_debug_descriptor.action = static_cast<std::uint32_t>(action);
  __jit_debug_descriptor.changed = &listing;
  __jit_debug_register_code();
}

}  // namespace

GdbRegistration::GdbRegistration(std::string object) : object_(std::move(object)) {
  listing_ = {std::exchange(__jit_debug_descriptor.first, &listing_), nullptr, object_.data(), object_.size()};
  if (listing_.next != nullptr) listing_.next->previous = &listing_;
  TellGdb(Action::kRegister, listing_);
}

GdbRegistration::~GdbRegistration() {
  (listing_.previous != nullptr ? listing_.previous->next : __jit_debug_descriptor.first) = listing_.next;
  if (listing_.next != nullptr) listing_.next->previous = listing_.previous;
  TellGdb(Action::kUnregister, listing_);
}

}  // namespace hotforge::cpu::detail
