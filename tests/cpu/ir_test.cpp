#include <llvm/AsmParser/Parser.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/Bitcode/LLVMBitCodes.h>
#include <llvm/Bitstream/BitstreamWriter.h>
#include <llvm/Support/SourceMgr.h>

#include <hotforge/cpu/from_ir.hpp>

#include "cpu_support.hpp"

namespace test {
namespace {

using cpu::FromIr;
using cpu::FromModule;
using cpu::FunctionBuilder;
using Binary = long(long, Const<int>);

constexpr std::string_view kRemainder = R"(
define i64 @f(i64 %x, i32 %n) {
  %wide = sext i32 %n to i64
  %rest = srem i64 %x, %wide
  ret i64 %rest
})";

constexpr std::string_view kDebugInfoFlag = R"(
!llvm.module.flags = !{!0}
!0 = !{i32 2, !"Debug Info Version", i32 3})";

absl::StatusOr<long> Run(std::string_view module, cpu::Options options = {}) {
  return Define<Binary>(FromModule(std::string(module), "f"), std::move(options))(17, 5);
}

absl::Status ErrorOf(std::string_view body, std::string_view rest = "", cpu::Options options = {}) {
  return Run("define i64 @f(i64 %x, i32 %n) {\n" + std::string(body) + "\n}\n" + std::string(rest), std::move(options))
      .status();
}

std::string Bitcode(std::string_view text, bool with_debug_flag = false) {
  llvm::LLVMContext context;
  llvm::SMDiagnostic diagnostic;
  const auto module = llvm::parseAssemblyString(text, diagnostic, context);
  if (with_debug_flag) module->addModuleFlag(llvm::Module::Warning, "Debug Info Version", 3);
  std::string bytes;
  llvm::raw_string_ostream out(bytes);
  llvm::WriteBitcodeToFile(*module, out);
  return bytes;
}

TEST_CASE("text and bitcode run, with scalar constants folded") {
  for (const std::string& module : {std::string(kRemainder), Bitcode(kRemainder), Bitcode(kRemainder, true)}) {
    const auto lease =
        Define<Binary>(FromModule(module, "f"), {.keep_ir = true, .keep_assembly = true}).Get(0, -5).value();
    CHECK(lease(17, -5) == 2);
    CHECK_SAYS(lease.executable().ir(), ", 5");
    CHECK_SAYS(lease.executable().assembly(), "hotforge_entry");
    CHECK_LACKS(lease.executable().assembly(), "div");
  }
}

TEST_CASE("text as Windows saves it gives the same result, or a message that names the cause") {
  std::string windows = "\xEF\xBB\xBF";
  std::string utf16 = "\xFF\xFE";
  for (const char c : kRemainder) {
    windows += c == '\n' ? "\r\n" : std::string(1, c);
    utf16 += {c, '\0'};
  }
  CHECK(Run(windows).value() == 2);
  CHECK_SAYS(Run(utf16).status(), "UTF-16");
}

TEST_CASE("IR cut off at any length is an error") {
  const cpu::Backend backend = cpu::Backend::Create().value();
  for (const std::string& whole : {std::string(kRemainder), Bitcode(kRemainder)}) {
    hotforge::Cache cache(backend);
    for (std::size_t size = 0; size < whole.size(); ++size) {
      const auto result = cache.Define<Binary>("f", FromModule(whole.substr(0, size), "f"))(17, 5);
      CHECK_MESSAGE(!result.ok(), size);
    }
  }
}

TEST_CASE("invalid IR gets the diagnostic, with debug information too") {
  CHECK_SAYS(ErrorOf("ret i64 %nothing"), "line 2, column 9: use of undefined value '%nothing'");
  const std::string invalid = "define i64 @f(i64 %x, i32 %n) {\n%a = add i64 %b, 1\n%b = add i64 %a, 1\nret i64 %b\n}";
  for (const std::string& module : {invalid, invalid + std::string(kDebugInfoFlag), Bitcode(invalid, true)}) {
    CHECK_SAYS(Run(module).status(), "does not dominate all uses");
  }
}

TEST_CASE("bitcode from a newer LLVM is refused") {
  llvm::SmallVector<char> bytes;
  {
    llvm::BitstreamWriter writer(bytes);
    writer.Emit(0xDEC04342, 32);
    writer.EnterSubblock(llvm::bitc::IDENTIFICATION_BLOCK_ID, 5);
    const std::string_view producer = "LLVM99.1.0";
    writer.EmitRecord(llvm::bitc::IDENTIFICATION_CODE_STRING, std::vector<unsigned>(producer.begin(), producer.end()));
    writer.ExitBlock();
  }
  CHECK_SAYS(Run({bytes.data(), bytes.size()}).status(), "LLVM99.1.0, which is newer");
}

TEST_CASE("a missing function or another prototype is an error that shows both") {
  CHECK_SAYS(Run("declare i64 @f(i64, i32)").status(), "defines no function \"f\"");
  CHECK_SAYS(Run("define i64 @f(i64 %x) { ret i64 %x }").status(),
             "is i64 (i64), but the program's declaration needs i64 (i64, i32)");
}

TEST_CASE("bad inline assembly is an error, and good assembly runs") {
  CHECK_SAYS(ErrorOf("call void asm sideeffect \"frobnicate\", \"\"()\nret i64 0"), "frobnicate");
  CHECK_SAYS(ErrorOf("ret i64 0", "module asm \"frobnicate\""), "frobnicate");
  CHECK_SAYS(ErrorOf("ret i64 0", "module asm \".data\\0A.long 1\""), "writable data");
  CHECK_OK(ErrorOf("call void asm sideeffect \"nop\", \"\"()\nret i64 0"));
}

TEST_CASE("what the code generator would abort on is an error") {
  CHECK_SAYS(ErrorOf("%c = call i32 @llvm.aarch64.crc32x(i32 0, i64 %x)\n%r = zext i32 %c to i64\nret i64 %r",
                     "declare i32 @llvm.aarch64.crc32x(i32, i64)", {.target_cpu = kOldestCpu}),
             (kIsX86 ? "'llvm.aarch64.crc32x' belongs to another target" : "needs crc"));
  CHECK_SAYS(ErrorOf("%r = call i64 @llvm.x86.bmi.pext.64(i64 %x, i64 %x)\nret i64 %r",
                     "declare i64 @llvm.x86.bmi.pext.64(i64, i64)", {.target_cpu = kOldestCpu}),
             (kIsX86 ? "needs bmi2" : "belongs to another target"));
  CHECK_SAYS(ErrorOf("call void @llvm.nonsense()\nret i64 0", "declare void @llvm.nonsense()"), "llvm.nonsense");
  CHECK_SAYS(Run("target triple = \"nvptx64-nvidia-cuda\"" + std::string(kRemainder)).status(), "is for nvptx64");
}

TEST_CASE("IR with state of its own is refused by name") {
  CHECK_SAYS(ErrorOf("%r = load i64, ptr @total\nret i64 %r", "@total = global i64 0"), "mutable global 'total'");
  CHECK_SAYS(ErrorOf("%r = load i64, ptr @mine\nret i64 %r", "@mine = external thread_local global i64"),
             "thread_local 'mine'");
  CHECK_SAYS(ErrorOf("ret i64 0", R"(
    declare void @tzset()
    define void @setup() {
      call void @tzset()
      ret void
    }
    @llvm.global_ctors = appending global [1 x {i32, ptr, ptr}] [{i32, ptr, ptr} {i32 0, ptr @setup, ptr null}])"),
             "constructor or destructor 'setup'");
}

long Triple(long x) { return 3 * x; }

TEST_CASE("host functions are bound by name, and an undefined one is named") {
  constexpr std::string_view kCaller = R"(
    declare hidden i64 @triple(i64)
    define i64 @f(i64 %x, i32 %n) {
      %r = call i64 @triple(i64 %x)
      ret i64 %r
    })";
  CHECK(Run(kCaller, {.imports = {{"triple", Triple}}}).value() == 51);
  CHECK_SAYS(Run(kCaller).status(), "undefined symbol 'triple'");
}

TEST_CASE("a multiply-add in given IR is not fused unless contraction is on") {
  const auto source = FromModule(R"(
    declare double @llvm.fmuladd.f64(double, double, double)
    define double @f(double %a, double %c) {
      %r = call double @llvm.fmuladd.f64(double %a, double %a, double %c)
      ret double %r
    })",
                                 "f");
  const double a = 1 + 0x1p-30;
  CHECK(Define<double(double, double)>(source)(a, -(a * a)).value() == 0);
  CHECK(Define<double(Const<double>, Const<double>)>(source)(a, -(a * a)).value() == 0);
}

TEST_CASE("a callback reads views, spans, text and dynamic arguments, and stores a struct") {
  using Sums = std::array<std::int64_t, 2>;
  using Grid = hotforge::View<const std::int64_t, 2>;
  const auto program = Define<Sums(hotforge::Shaped<const std::int64_t, 2>, Grid, std::string_view,
                                   Const<std::span<const int>>, hotforge::Dynamic)>(FromIr([](FunctionBuilder& f) {
    llvm::IRBuilder<>& ir = f.ir();
    CHECK((llvm::isa<llvm::Constant>(f.Extent(0, 1)) && llvm::isa<llvm::Constant>(f.Size(3))));
    ir.CreateStore(ir.CreateAdd(ir.CreateAdd(f.Extent(0, 1), f.Extent(1, 1)), ir.CreateAdd(f.Size(2), f.Size(3))),
                   f.Result());
    ir.CreateStore(
        ir.CreateAdd(ir.CreateLoad(ir.getInt64Ty(), f.Data(1)), ir.CreateLoad(ir.getInt64Ty(), f.Data(4, 1))),
        ir.CreateConstGEP1_64(ir.getInt64Ty(), f.Result(), 1));
    ir.CreateRetVoid();
  }));
  const std::int64_t cell = 21;
  const std::array items{hotforge::Argument::Constant(0),
                         hotforge::Argument::Runtime(hotforge::ElementType::kI64, &cell)};
  CHECK(program({nullptr, {0, 1000}}, {&cell, {1, 200}}, "abc", std::array<int, 40>{}, items).value() ==
        Sums{1243, 42});
}

TEST_CASE("narrow numbers pass through a callback") {
  const auto identity = FromIr([](FunctionBuilder& f) { f.ir().CreateRet(f.Arg(0)); });
  CHECK(Define<std::int8_t(Const<std::int8_t>)>(identity)(-2).value() == -2);
  CHECK(Define<std::uint16_t(std::uint16_t)>(identity)(65535).value() == 65535);
  CHECK(Define<bool(Const<bool>)>(identity)(true).value());
  CHECK(Define<float(Const<float>)>(identity)(-0.1F).value() == -0.1F);
}

TEST_CASE("a block that cannot be reached may hold a value that is made of itself") {
  const auto source = cpu::FromModule(R"(
    define void @take([2 x i64] %pair) { ret void }
    define i64 @f(i64 %x) {
      ret i64 %x
    dead:
      %pair = insertvalue [2 x i64] %pair, i64 1, 1
      call void @take([2 x i64] %pair)
      br label %dead
    })",
                                      "f");
  CHECK(Define<std::int64_t(std::int64_t)>(source)(3).value() == 3);
}

TEST_CASE("a callback's mistakes are errors") {
  const auto error_of = [](const auto& emit) { return Define<Binary>(FromIr(emit))(1, 2).status(); };
  CHECK_SAYS(error_of([](FunctionBuilder&) {}), "terminator");
  CHECK_SAYS(error_of([](FunctionBuilder& f) { f.ir().CreateRet(f.Arg(1)); }), "return type");
  CHECK_SAYS(error_of([](FunctionBuilder& f) { f.ir().CreateRet(f.Arg(2)); }), "argument 2 is not declared");
  CHECK_SAYS(error_of([](FunctionBuilder& f) { f.ir().CreateRet(f.Size(0)); }), "has no size");
  CHECK_SAYS(error_of([](FunctionBuilder&) { return absl::UnimplementedError("not yet"); }),
             "UNIMPLEMENTED: f(_, 2): not yet");
}

TEST_CASE("hooks see each stage in turn") {
  std::vector<std::string> seen;
  const auto count = [&](const llvm::Module& module, const hotforge::Specialization& spec) {
    seen.push_back(spec.ToString() + ' ' + std::to_string(module.size()));
  };
  const auto magic = [&](std::string_view object, const hotforge::Specialization&) {
    seen.emplace_back(object.substr(1, 3));
  };
  CHECK(Run(kRemainder, {.before_optimization = count, .after_optimization = count, .after_codegen = magic}).ok());
  CHECK(seen == std::vector<std::string>{"f(_, 5) 2", "f(_, 5) 1", "ELF"});
}

}  // namespace
}  // namespace test
