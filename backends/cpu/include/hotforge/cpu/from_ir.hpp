#pragma once

#ifdef HOTFORGE_CPU_ISOLATED
#error "hotforge: FromIr needs LLVM, which hotforge-cpu-isolated lacks; use hotforge-cpu, or FromModule"
#endif

#include <absl/status/status.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include <concepts>
#include <cstddef>
#include <hotforge/cpu/source.hpp>
#include <hotforge/specialization.hpp>
#include <type_traits>
#include <utility>

namespace hotforge::cpu {

/// Gives a `FromIr` callback the function to fill in, and an IR builder that starts at its first block. Parameters are
/// numbered as declared. Asking for something that a parameter does not have, such as a number's length, fails the
/// compile. Use it only in the callback, on the callback's thread.
class FunctionBuilder {
 public:
  /// Adds an entry block to `function`, and starts there. The backend calls this before it runs your callback.
  FunctionBuilder(llvm::Function& function, const Specialization& spec);

  /// Returns the builder for the function's instructions. The members below add theirs at its insertion point.
  [[nodiscard]] llvm::IRBuilder<>& ir() { return ir_; }
  /// Returns the function to fill in, which already has its type. End each of its paths with a return.
  [[nodiscard]] llvm::Function& function() const { return function_; }
  /// Returns the function's module, for adding helpers, constants and declarations of host functions.
  [[nodiscard]] llvm::Module& module() const { return *function_.getParent(); }
  /// Returns the key that the function is being written for.
  [[nodiscard]] const Specialization& spec() const { return spec_; }

  /// Returns a number, enum or pointer itself, with `bool` as `i1`. For any other type it returns the address.
  [[nodiscard]] llvm::Value* Arg(std::size_t parameter) const;

  /// Returns the address of the first element of a span, string view or View.
  llvm::Value* Data(std::size_t parameter);
  /// Returns the length of a span or string view as an `i64`, which is a constant if the length is known.
  llvm::Value* Size(std::size_t parameter);
  /// Returns an extent of a View as an `i64`, which is a constant if the extent is known.
  llvm::Value* Extent(std::size_t parameter, std::size_t dimension);
  /// Returns the address of the data of a run-time, shaped or array item of a `Dynamic` parameter.
  llvm::Value* Data(std::size_t parameter, std::size_t item);
  /// Returns an extent of a shaped or constant item as an `i64`, which is a constant if the extent is known.
  llvm::Value* Extent(std::size_t parameter, std::size_t item, std::size_t dimension);

  /// Returns where to store a result that is not a number, enum or pointer. The function then returns void.
  [[nodiscard]] llvm::Value* Result() const;

 private:
  [[nodiscard]] const Parameter& Declared(std::size_t parameter) const;
  llvm::Value* LoadAt(llvm::Type* type, llvm::Value* base, std::size_t offset);

  llvm::Function& function_;
  const Specialization& spec_;
  llvm::IRBuilder<> ir_;
};

/// An IR callback fills in the function of the FunctionBuilder that it is given. It returns nothing, or a Status whose
/// error fails the build. It must be copyable, and callable when const.
template <class F>
concept IrCallback = std::copy_constructible<F> && std::invocable<const F&, FunctionBuilder&> &&
                     (std::is_void_v<std::invoke_result_t<const F&, FunctionBuilder&>> ||
                      std::same_as<std::invoke_result_t<const F&, FunctionBuilder&>, absl::Status>);

/// Makes a source whose IR `emit` writes for each specialization. `emit` may be called from many threads at once.
template <IrCallback F>
Source FromIr(F emit) {
  return Source(detail::CallbackSource{[emit = std::move(emit)](FunctionBuilder& function) {
    if constexpr (std::is_void_v<decltype(emit(function))>) {
      emit(function);
      return absl::OkStatus();
    } else {
      return emit(function);
    }
  }});
}

}  // namespace hotforge::cpu
