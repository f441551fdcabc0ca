#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hotforge/detail/key/key_format.hpp>
#include <hotforge/detail/key/mask_sink.hpp>
#include <hotforge/detail/key/sinks.hpp>
#include <hotforge/params.hpp>
#include <hotforge/signature.hpp>
#include <hotforge/specialization.hpp>
#include <memory>
#include <utility>
#include <vector>

namespace hotforge::detail {

/// Hashes, compares and records a call's key under a pattern, which leaves some of its positions to run time. The
/// call's exact key must be valid. It has no state, so any thread may use it.
template <class... Params>
class WidenedKey {
 public:
  [[gnu::always_inline]] static std::uint64_t Hash(const Mask* pattern, Borrowed<Params>... arguments) {
    HashSink sink(SIZE_MAX);
    (Encode<Params>(sink, *pattern++, arguments), ...);
    return ~sink.Finish();  // Without the inversion, a widened key could share its counts with an exact one.
  }

  [[gnu::always_inline]] static bool Matches(const Word* key, const Mask* pattern, Borrowed<Params>... arguments) {
    CompareSink sink(key);
    (Encode<Params>(sink, *pattern++, arguments), ...);
    return sink.equal();
  }

  static Specialization Record(std::shared_ptr<const Declaration> declaration, const Mask* pattern,
                               Borrowed<Params>... arguments) {
    RecordSink sink(SIZE_MAX);
    const Mask* next = pattern;
    (Encode<Params>(sink, *next++, arguments), ...);
    RecordedKey key = std::move(sink).Take(Hash(pattern, arguments...));
    key.pattern.assign(pattern, next);
    return KeyAccess::Make(std::move(declaration), std::move(key));
  }

  /// Calls `visit(parameter, bit, value)` for each position that could be left to run time, where `bit` is its place in
  /// the parameter's Mask. A position that the pattern already leaves to run time has the value 0.
  template <std::invocable<std::size_t, std::size_t, Word> Visit>
  static void ForEachPosition(const Mask* pattern, const Visit& visit, Borrowed<Params>... arguments) {
    std::size_t parameter = 0;
    const auto each = [&]<class P>(std::type_identity<P> /*declared*/, const auto& argument) {
      std::size_t count = 0;
      VisitValues<P>(argument, [&](Word value) {
        const std::size_t place = std::min(count++, kMaskBits - 1);
        visit(parameter, place, (pattern[parameter] >> place & 1) != 0 ? 0 : value);
      });
      ++parameter;
    };
    (each(std::type_identity<Params>(), arguments), ...);
  }

 private:
  template <class P, WordSink Sink>
  [[gnu::always_inline]] static void Encode(Sink& sink, Mask mask, Borrowed<P> argument) {
    constexpr Parameter kDeclared = ParameterOf<P>();
    if constexpr (!kDeclared.widenable) {
      EncodeParameter<P>(sink, argument);
    } else if (kDeclared.keyed == Keyed::kValue && mask != 0) {
      sink.BeginParameter();
      sink.Add(Header{NodeKind::kUnknown}.Pack());
    } else {
      MaskSink masked(sink, mask);
      EncodeParameter<P>(masked, argument);
    }
  }

  template <class P, std::invocable<Word> Visit>
  static void VisitValues([[maybe_unused]] Borrowed<P> argument, [[maybe_unused]] const Visit& visit) {
    constexpr Keyed kKeyed = ParameterOf<P>().widenable ? ParameterOf<P>().keyed : Keyed::kNothing;
    if constexpr (kKeyed == Keyed::kValue) {
      visit(Signature<void(P)>::Hash(SIZE_MAX, argument).value);
    } else if constexpr (kKeyed == Keyed::kExtents || kKeyed == Keyed::kStrides) {
      for (const std::int64_t extent : argument.extents) visit(static_cast<Word>(extent));
      if constexpr (kKeyed == Keyed::kStrides) {
        for (const std::int64_t stride : argument.strides) visit(WordOfStride(stride));
      }
    } else if constexpr (kKeyed == Keyed::kDynamic) {
      for (const Argument& item : argument) {
        if (item.binding() != Binding::kShaped) continue;
        for (const std::int64_t extent : item.extents()) visit(static_cast<Word>(extent));
      }
    }
  }
};

}  // namespace hotforge::detail
