#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include <boost/hana/at.hpp>
#include <boost/hana/basic_tuple.hpp>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hotforge/declaration.hpp>
#include <hotforge/detail/key/sinks.hpp>
#include <hotforge/params.hpp>
#include <hotforge/specialization.hpp>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>

namespace hotforge {

/// This is the default for `Options::max_constant_bytes`, and the limit that `Signature::Specialize` applies.
inline constexpr std::size_t kDefaultMaxConstantBytes = std::size_t{16} << 20;

/// A program is declared by a function type in which some parameters are marked, such as
/// `void(Shaped<float, 2>, Const<int>)`.
template <class F>
concept FunctionType = std::is_function_v<F>;

namespace detail {

/// The argument for the declared parameter `P`, as a function that only reads it takes it.
template <class P>
using Borrowed = const std::remove_reference_t<Passed<P>>&;

/// A key's hash. The key is not valid if it has a KeyFault.
struct KeyHash {
  std::uint64_t value;
  bool valid;
};

inline absl::Status FaultStatus(const Declaration& declaration, const RecordSink& sink, std::size_t limit) {
  std::string problem = "is a constant without contents: it has no data, no element type or no alternative";
  if (sink.fault() == KeyFault::kNegativeExtent) problem = "has a negative extent";
  if (sink.fault() == KeyFault::kNotAMember) {
    problem =
        "has a HotforgeConstants that lists a copy, a bit-field, or a member of another object; list only the object's "
        "own";
  }
  if (sink.fault() == KeyFault::kTooLarge) {
    problem = "is a constant of more than " + std::to_string(limit) +
              " bytes; leave it unmarked, or raise max_constant_bytes";
  }
  return absl::InvalidArgumentError(Escaped(declaration.name) + ": argument " + std::to_string(sink.parameter()) + ' ' +
                                    problem);
}

constexpr std::size_t MostWordsOf(Parameter parameter) {
  if (parameter.keyed == Keyed::kNothing) return 0;
  if (parameter.keyed == Keyed::kStable) return 2;
  if (parameter.keyed == Keyed::kExtents) return 1 + parameter.type.rank;
  return parameter.keyed == Keyed::kValue && parameter.type.form == ValueType::Form::kScalar ? 2 : UINT32_MAX;
}

/// Says whether the declared parameter `P` is a graph of objects that is never left to run time.
template <class P>
inline constexpr bool kIsGraph = false;
template <class T>
inline constexpr bool kIsGraph<Const<T>> = GraphRoot<std::remove_cvref_t<T>>;

/// Stands for such a parameter once its graph has been walked. It has the same key.
struct AlreadyWalked {};

}  // namespace detail

/// \cond
template <>
struct ParamTraits<detail::AlreadyWalked> {
  using BuiltIn = detail::AlreadyWalked;
  using Passed = const detail::WalkedGraph&;
  static constexpr Keyed kKeyed = Keyed::kValue;
  static void Encode(KeySink auto& sink, Passed graph) { sink.Graph(graph); }
};
/// \endcond

namespace detail {

template <class P>
using AfterWalk = std::conditional_t<kIsGraph<P>, AlreadyWalked, P>;

template <class P>
decltype(auto) WalkIfGraph(Borrowed<P> argument, [[maybe_unused]] std::size_t limit) {
  if constexpr (kIsGraph<P>) {
    return WalkedGraph(argument, limit);
  } else {
    return argument;
  }
}

}  // namespace detail

template <FunctionType F>
class Signature;

/// Turns the arguments of a call of type `F` into their key: it hashes them, compares them with a recorded key, and
/// records them as a Specialization. With it, a backend can be driven or tested without a cache. It has no state, so
/// any thread may use it.
template <class R, class... Params>
class Signature<R(Params...)> {
 public:
  static_assert(!std::is_reference_v<R>, "hotforge: a program cannot return a reference; return a pointer");

  /// This is the function type with its marks removed, which is the type of a fallback and of compiled code.
  using Prototype = R(detail::Passed<Params>...);

  /// Returns the declaration that a backend would see for a program of this type and name.
  static Declaration Declare(std::string name) {
    return {std::move(name), detail::ValueTypeOf<R>(), {DeclareParameter<Params>()...}};
  }

  /// Returns the Specialization that a call would have. It fails if an argument cannot be keyed, as when it is too
  /// large.
  static absl::StatusOr<Specialization> Specialize(std::string name, detail::Borrowed<Params>... arguments) {
    return Record(std::make_shared<const Declaration>(Declare(std::move(name))), kDefaultMaxConstantBytes,
                  arguments...);
  }

  /// \cond
  // A cache uses the members below. `Hash` and `Matches` read the arguments where they are, and build nothing.

  static constexpr bool kWidenable = (detail::ParameterOf<Params>().widenable || ...);
  /// A key has at most this many words. The number is huge if the declaration alone sets no bound.
  static constexpr std::size_t kMostWords = (std::size_t{0} + ... + detail::MostWordsOf(detail::ParameterOf<Params>()));

  [[gnu::always_inline]] static detail::KeyHash Hash(std::size_t limit, detail::Borrowed<Params>... arguments) {
    detail::HashSink sink(limit);
    Walk(sink, arguments...);
    return {sink.Finish(), sink.fault() == detail::KeyFault::kNone};
  }

  [[gnu::always_inline]] static bool Matches(const detail::Word* key, detail::Borrowed<Params>... arguments) {
    detail::CompareSink sink(key);
    Walk(sink, arguments...);
    return sink.equal();
  }

  static absl::StatusOr<Specialization> Record(const std::shared_ptr<const Declaration>& declaration, std::size_t limit,
                                               detail::Borrowed<Params>... arguments) {
    detail::RecordSink sink(limit);
    Walk(sink, arguments...);
    if (sink.fault() != detail::KeyFault::kNone) return detail::FaultStatus(*declaration, sink, limit);
    return detail::KeyAccess::Make(declaration, std::move(sink).Take(Hash(limit, arguments...).value));
  }
  /// \endcond

 private:
  template <class P>
  struct Marked {
    detail::Borrowed<P> argument;
  };

  // This is apart from `ParameterOf`, which may be evaluated before the parameter's type is complete. The type of a
  // reference need never be.
  template <class P>
  static Parameter DeclareParameter() {
    using Value = std::remove_cvref_t<detail::Passed<P>>;
    Parameter parameter = detail::ParameterOf<P>();
    if constexpr (requires { sizeof(Value); }) {  // NOLINT(bugprone-sizeof-expression)
      parameter.is_trivially_copyable = std::is_trivially_copyable_v<Value>;
    }
    return parameter;
  }

  // Every step down to the sink is inlined by force. Left to a compiler's budget, the sink ends up in memory.
  template <detail::WordSink Sink>
  [[gnu::always_inline]] static void Walk(Sink& sink, detail::Borrowed<Params>... arguments) {
    [[maybe_unused]] const auto marked = boost::hana::make_basic_tuple(Marked<Params>{arguments}...);
    [&]<std::size_t... I>(std::index_sequence<I...>) __attribute__((always_inline)) {
      (detail::EncodeParameter<Params>(sink, boost::hana::at_c<I>(marked).argument), ...);
    }(std::index_sequence_for<Params...>{});
  }
};

}  // namespace hotforge
