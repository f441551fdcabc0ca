#include <hotforge/cpu/kernel.hpp>

#include "cpu_support.hpp"
#include "kernels.hpp"

namespace test {
namespace {

// In these tests a program, and so its code, is gone by the end of the expression that defines it.

TEST_CASE("a literal outlives the code that handed it out, however it travelled") {
  using cpu::FromKernel;
  using kernels::Label;
  for (const int level : {0, 1, 3}) {
    CAPTURE(level);
    const cpu::Options options{.optimization_level = level};
    const char* returned = Define<const char*(int)>(FromKernel<kernels::SignName>(), options)(-1).value();
    const char* switched = Define<const char*(int)>(FromKernel<kernels::DigitName>(), options)(2).value();
    const Label copied = Define<Label(int, Const<int>)>(FromKernel<kernels::LabelAt>(), options)(1, 2).value();
    std::array<Label, 3> filled{};
    CHECK_OK(Define<void(Label*, int)>(FromKernel<kernels::FillLabels>(), options)(filled.data(), 3));
    const std::uintptr_t number = Define<std::uintptr_t()>(FromKernel<kernels::LiteralAsNumber>(), options)().value();
    CHECK_OK(Define<void()>(FromKernel<kernels::KeepLiteral>(), options)());

    CHECK(std::string_view(returned) == "minus");
    CHECK(std::string_view(switched) == "two");
    CHECK(std::string_view(copied.text) == "west");
    CHECK(std::string_view(filled[2].text) == "south");
    CHECK(std::string_view(std::bit_cast<const char*>(number)) == "number");
    CHECK(std::string_view(static_cast<const char*>(kernels::kept_by_host)) == "kept");
  }
}

TEST_CASE("a private function and table that the host was given stay usable, and are loaded only once") {
  std::array<const void*, 3> tables{};
  for (int n = 0; n < 3; ++n) {
    CHECK(Define<int(Const<int>)>(cpu::FromKernel<kernels::KeepCallbacks>())(n).value() == n);
    tables.at(static_cast<std::size_t>(n)) = kernels::kept_by_host;
  }
  const auto& callbacks = *static_cast<const kernels::Callbacks*>(tables[0]);
  CHECK(callbacks.check(4) == 4);
  CHECK_THROWS_WITH_AS(callbacks.check(-1), "from a callback", kernels::KernelError);
  CHECK(std::string_view(callbacks.name) == "checker");
  CHECK((tables[1] == tables[0] && tables[2] == tables[0]));
}

TEST_CASE("two constants with equal bytes keep different addresses") {
  CHECK_FALSE(Define<bool()>(cpu::FromKernel<kernels::TagsAreSame>())().value());
}

TEST_CASE("a label that was stored for the caller can be jumped to after the code was unloaded") {
  const auto define = [] { return Define<int(const void**, int)>(cpu::FromKernel<kernels::RunThreaded>()); };
  const void* label = nullptr;
  CHECK(define()(&label, -2).value() == 0);
  // This would take the place of the unloaded code.
  const auto other = Define<int()>(cpu::FromKernel<kernels::FortyTwo>()).Get().value();
  CHECK(define()(&label, 5).value() == 10);
  CHECK(kernels::RunThreaded(&label, 6) == 12);
}

TEST_CASE("a private function that jumps through a table of labels stays usable") {
  for (const int level : {0, 3}) {
    CAPTURE(level);
    const cpu::Options options{.optimization_level = level};
    CHECK(Define<int(int)>(cpu::FromKernel<kernels::KeepInterpreter>(), options)(221).value() == 8);
    CHECK(static_cast<const kernels::Callbacks*>(kernels::kept_by_host)->check(122) == 5);
  }
}

TEST_CASE("a pointer into a constant argument points into the caller's own") {
  using Text = Const<std::string_view>;
  for (const int level : {0, 3}) {
    CAPTURE(level);
    const cpu::Options options{.optimization_level = level};
    const auto first_word = Define<std::string_view(Text)>(cpu::FromKernel<kernels::FirstWord>(), options);
    const auto keep = Define<void(Text)>(cpu::FromKernel<kernels::KeepFromHelper>(), options);
    const auto same = Define<bool(Text, const char*)>(cpu::FromKernel<kernels::StartsAt>(), options);
    for (const std::string& text : {std::string("ab cd"), std::string("ab cd")}) {
      CHECK(static_cast<const void*>(first_word(text)->data()) == text.data());
      CHECK(*first_word(text) == "ab");
      CHECK_OK(keep(text));
      CHECK(kernels::kept_by_host == text.data() + 1);
      CHECK(*same(text, text.data()));
    }
    CHECK(first_word.Stats().compiles == 1);
  }
}

TEST_CASE("a constant argument is still folded when the host is given its address") {
  const kernels::Affine affine{0, 1.5, {0, 0}};
  const auto program =
      Define<double(Const<kernels::Affine>, double)>(cpu::FromKernel<kernels::KeepAndScale>(), {.keep_ir = true});
  CHECK(*program(affine, 2) == 3);
  CHECK(kernels::kept_by_host == &affine);
  const auto lease = program.Get(affine, 0).value();
  CHECK_SAYS(lease.executable().ir(), "1.500000e+00");
}

TEST_CASE("IR may hand out its own constants and functions, also through a table of distances") {
  const auto run = [](const char* module) {
    return Define<const void*(long)>(cpu::FromModule(module, "f"))(1).value();
  };
  const auto* numbers = static_cast<const std::int32_t*>(run(R"(
    @numbers = constant [2 x i32] [i32 5, i32 6], align 256
    define ptr @f(i64 %i) { ret ptr @numbers })"));
  const auto seven = reinterpret_cast<int (*)()>(const_cast<void*>(run(R"(
    define i32 @seven() { ret i32 7 }
    define ptr @f(i64 %i) { ret ptr @seven })")));
  const auto* text = static_cast<const char*>(run(R"(
    @a = private constant [2 x i8] c"a\00"
    @b = private constant [2 x i8] c"b\00"
    @table = private constant [2 x i32] [
      i32 trunc (i64 sub (i64 ptrtoint (ptr @a to i64), i64 ptrtoint (ptr @table to i64)) to i32),
      i32 trunc (i64 sub (i64 ptrtoint (ptr @b to i64), i64 ptrtoint (ptr @table to i64)) to i32)]
    declare ptr @llvm.load.relative.i64(ptr, i64)
    define ptr @f(i64 %i) {
      %offset = shl i64 %i, 2
      %text = call ptr @llvm.load.relative.i64(ptr @table, i64 %offset)
      ret ptr %text
    })"));
  CHECK((numbers[1] == 6 && std::bit_cast<std::uintptr_t>(numbers) % 256 == 0));
  CHECK(seven() == 7);
  CHECK(std::string_view(text) == "b");
}

TEST_CASE("an address that the host could compare is the host's") {
  CHECK(Define<bool(int (*)(int))>(cpu::FromKernel<kernels::IsSuccessor>())(kernels::Successor).value());
  const auto throw_private = Define<int(int)>(cpu::FromKernel<kernels::ThrowPrivateType>());
  CHECK(kernels::CatchesPrivateType([&] { throw_private(-1).IgnoreError(); }));
}

TEST_CASE("a stored address is the host's, even if it or its place is an integer, or the host returns the place") {
  using cpu::FromKernel;
  using kernels::Callback;
  std::array<Callback, 2> callbacks{};
  const auto handle = std::bit_cast<std::uintptr_t>(&callbacks[1]);
  kernels::Stage stage{};
  CHECK_OK(Define<void(std::span<Callback>)>(FromKernel<kernels::FillWithSuccessor>())(callbacks));
  CHECK_OK(Define<void(std::uintptr_t)>(FromKernel<kernels::StoreSuccessorAt>())(handle + 1));
  CHECK_OK(Define<void()>(FromKernel<kernels::StoreSuccessorInHost>())());
  CHECK_OK(Define<void(kernels::Stage*, int)>(FromKernel<kernels::CopyStage>())(&stage, 1));

  CHECK((callbacks[0] == &kernels::Successor));
  CHECK((callbacks[1] == &kernels::Successor));
  CHECK((kernels::CallbackOfHost() == &kernels::Successor));
  CHECK((stage.callback == &kernels::Successor));

  kernels::StorePrivateAt(std::bit_cast<std::uintptr_t>(callbacks.data()));
  CHECK_OK(Define<void(std::uintptr_t)>(FromKernel<kernels::StorePrivateAt>())(handle));
  CHECK((callbacks[1] == callbacks[0]));
}

}  // namespace
}  // namespace test
