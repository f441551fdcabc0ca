#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hotforge/detail/key/key_format.hpp>
#include <hotforge/detail/key/sinks.hpp>

namespace hotforge::detail {

/// Passes one parameter's words on to another sink, with -1 in place of each extent that a Mask leaves to run time. It
/// is a local variable of one call.
template <WordSink Inner>
class MaskSink {
 public:
  MaskSink(Inner& inner, Mask mask) : inner_(inner), mask_(static_cast<std::int64_t>(mask)) {}

  [[gnu::always_inline]] void AddExtent(Word extent) {
    inner_.AddExtent(extent | static_cast<Word>(-(mask_ & 1)));
    mask_ >>= 1;  // The shift is signed, so the top bit stands for all extents past the Mask's width.
  }
  [[gnu::always_inline]] void AddImplied(Word word) {
    // A constant's header no longer follows from the declaration: a recorded key may have `kUnknown` there.
    const NodeKind kind = Header::Unpack(word).kind;
    const bool is_of_constant = kind != NodeKind::kShape && kind != NodeKind::kStrides;
    (is_of_constant && std::same_as<Inner, CompareSink>) ? inner_.Add(word) : inner_.AddImplied(word);
  }
  [[gnu::always_inline]] void Add(Word word) { inner_.Add(word); }
  void BeginParameter() { inner_.BeginParameter(); }
  void AddBytes(const std::byte* bytes, std::size_t size) { inner_.AddBytes(bytes, size); }
  void AddGraph(const WalkedGraph& graph) { inner_.AddGraph(graph); }
  [[nodiscard]] std::size_t room() const { return inner_.room(); }
  bool TakeRoom(std::size_t count, std::size_t element_bytes) { return inner_.TakeRoom(count, element_bytes); }
  void Refuse(KeyFault fault) { inner_.Refuse(fault); }

 private:
  Inner& inner_;
  std::int64_t mask_;
};

}  // namespace hotforge::detail
