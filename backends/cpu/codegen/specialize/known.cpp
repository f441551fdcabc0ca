#include "known.hpp"

#include <numeric>

#include "origin.hpp"

namespace hotforge::cpu::detail::specializer {

Known Known::Blurred(std::int64_t bytes, std::uint64_t steps) const {
  Known address = Generalized();
  if (address.kind != Kind::kInConstant) return address;
  const std::uint64_t common = std::gcd(std::uint64_t{stride}, steps);
  const bool fits = common <= UINT32_MAX && llvm::isInt<48>(bytes) && llvm::isInt<48>(offset);
  address.stride = fits ? static_cast<std::uint32_t>(common) : 1;
  address.offset = fits ? offset + bytes : 0;
  return address;
}

void Known::Inherit(const Known& source) {
  is_keyed |= source.is_keyed;
  is_guess |= source.is_guess;
  if (origin == nullptr) origin = source.origin;
  // What has been computed from this value by now must lead to the other too.
  if (source.origin != nullptr && source.origin != origin && !llvm::is_contained(origin->inputs, source.origin))
    origin->inputs.push_back(source.origin);
}

Known Meet(const Known& a, const Known& b) {
  if (a == b) {
    Known both = a;
    both.Inherit(b);
    return both;
  }
  Known meet = (a.may_be_in_constant() ? a : b).Generalized();
  meet.locals = a.locals | b.locals;
  if (!a.may_be_in_constant() || !b.may_be_in_constant()) return meet;
  meet = meet.Blurred(0, std::gcd(static_cast<std::uint64_t>(std::abs(a.offset - b.offset)), std::uint64_t{b.stride}));
  // The offset stays the lowest so far. A pointer that steps down would lower it without end.
  if (b.offset < a.offset && meet.offset >= meet.stride) meet.offset %= meet.stride;
  if (a.index != b.index) meet.index = Known::kAnyNode;
  meet.types = a.types | b.types;
  return meet;
}

}  // namespace hotforge::cpu::detail::specializer
