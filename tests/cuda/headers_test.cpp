// How headers are found, and that none is missed by the identity. NVRTC is real.
#include <absl/cleanup/cleanup.h>

#include "headers/directives.hpp"
#include "offline.hpp"

namespace test {
namespace {

namespace fs = std::filesystem;

struct WithHeaders : Offline {
  /// Returns a source that has `start`, and then stores `k`. Its headers are in the folders `first` and `second`.
  [[nodiscard]] cuda::Source Source(const std::string& start) const {
    cuda::Source source = cuda::FromCuda(start + "\n__global__ void F(int* p, int) { *p = k; }", "F");
    source.include_directories = {folder.path() / "first", folder.path() / "second"};
    return source;
  }

  /// Checks that the source reads `k` from that header, and is compiled again just when it changes.
  void CheckFollows(const cuda::Source& source, const fs::path& header,
                    const cuda::Options& options = {"sm_90"}) const {
    Write(header, "constexpr int k = 1;");
    CHECK_OK(Compiles(source, options).status());
    CHECK(!Compiles(source, options).value_or(true));
    Write(header, "#error changed");
    CHECK_SAYS(Compiles(source, options).status(), "changed");
  }
};

std::string Repeated(const std::string& line, int times) {
  std::string text;
  while (times-- > 0) text += line;
  return text;
}

TEST_CASE_FIXTURE(WithHeaders, "a header two levels down that changes, or is shadowed, causes a miss") {
  Write("second/lib/outer.h", "\xEF\xBB\xBF # include \"middle.h\"\r\n");
  Write("second/lib/middle.h", "#include <inner.h>\n");
  const fs::path inner = Write("second/inner.h", "constexpr int k = 1;\n");
  cuda::Source source = Source("#include <lib/outer.h>\nstatic_assert(k < 3, \"shadowed\");");
  CHECK(Compiles(source).value());
  CHECK_FALSE(Compiles(source).value());
  const auto time = fs::last_write_time(inner);
  WriteFile(inner, "constexpr int k = 2;\n");
  fs::last_write_time(inner, time);
  CHECK(Compiles(source).value());
  Write("first/inner.h", "constexpr int k = 3;\n");
  CHECK_SAYS(Compiles(source).status(), "shadowed");
  source.headers["inner.h"] = "constexpr int k = 0;";
  CHECK(Compiles(source).value());
}

TEST_CASE_FIXTURE(WithHeaders, "a header is in the identity however its directive is spelt") {
  const std::string name = '"' + (folder.path() / "absolute.h").string() + '"';
  for (const char* start :
       {"/* c\n */ #include ", "#/**/include/**/", "#inc\\\r\nlude \\\n", "%:include ",
        "#if 0\ndon't /* \n#endif\n#include ", "constexpr int m = 1'0; // '/*\n#include ",
        "#define S \"\\\"/*\"\n#include ", "// \r/*\n#include\r", "#if __has_include(<a/*b>)\n#endif\n#include ",
        "static_assert(sizeof(R\"x(\n/*)\")x\"));\n#include "}) {
    CAPTURE(std::string(start));
    CheckFollows(Source(start + name), "absolute.h");
  }
}

TEST_CASE_FIXTURE(WithHeaders, "a header that a macro names is in the identity, wherever it is") {
  const std::string quote = "#define QUOTE(x) #x\n#define NAME(x) QUOTE(x)\n";
  CheckFollows(Source("#define H <lib/a.h>\n#include H"), "second/lib/a.h");
  CheckFollows(Source(quote + "#define JOIN(a, b) a##b\n#include NAME(JOIN(im, pl)/b.table)"), "first/impl/b.table");
  CheckFollows(Source("#define H \"" + (folder.path() / "c.h").string() + "\"\n#include H"), "c.h");
  CheckFollows(Source(quote + "#define ROOT ../out\n#include NAME(ROOT/d.h)"), "out/d.h");
  CheckFollows(Source(quote + "#define UP ..\n#include NAME(UP/up.h)"), "up.h");
  CheckFollows(Source("#include H"), "e.h", {.architecture = "sm_90", .flags = {"-DH=<../e.h>"}});
  Write("far/top.h", quote + "#define STEM f\n#include NAME(STEM.h)");
  CheckFollows(Source("#include <../far/top.h>"), "far/f.h");
}

TEST_CASE_FIXTURE(WithHeaders, "a log, a program, a loop of links or the store itself in a folder causes no miss") {
  Write("k.h", "constexpr int k = 1;");
  fs::create_directory_symlink(".", folder.path() / "loop");
  cuda::Source source = Source("#define H <k.h>\n#include H");
  source.include_directories = {folder.path()};
  CHECK(Compiles(source).value());
  Write("server.log", "started");
  Write("server", std::string("\177ELF\0", 5));
  CHECK_FALSE(Compiles(source).value());
}

TEST_CASE_FIXTURE(WithHeaders, "a link that is turned to another known directory causes a miss") {
  Write("first/one/k.h", "constexpr int k = 1;");
  Write("first/two/k.h", "#error the second");
  for (const char* version : {"first/one/top.h", "first/two/top.h"}) Write(version, "#include \"k.h\"");
  const fs::path link = folder.path() / "first/with";
  for (const char* start : {"#define QUOTE(x) #x\n#define NAME(x) QUOTE(x/k.h)\n#include NAME(with)",
                            "#if 0\n#include <one/top.h>\n#include <two/top.h>\n#endif\n#include <with/top.h>"}) {
    fs::create_directory_symlink("one", link);
    CHECK(Compiles(Source(start)).value());
    fs::remove(link);
    fs::create_directory_symlink("two", link);
    CHECK_SAYS(Compiles(Source(start)).status(), "the second");
    fs::remove(link);
  }
}

TEST_CASE_FIXTURE(WithHeaders, "no flag stops the search beside a header") {
  Write("first/lib/top.h", "#include \"k.h\"");
  Write("first/k.h", "constexpr int k = 2;");
  CheckFollows(Source("#include <lib/top.h>"), "first/lib/k.h",
               {.architecture = "sm_90", .flags = {"--no-source-include"}});
}

TEST_CASE_FIXTURE(WithHeaders, "a header that is only asked about, or is next in line, is in the identity") {
  const cuda::Source source = Source(
      "#define HAS(x) __has_include(x)\n#if HAS(<new.h>)\n#error found\n#endif\n"
      "#if __has_include(<cstdint>)\n#error NVRTC has none\n#endif\nconstexpr int k = 1;");
  CHECK(Compiles(source).value());
  Write("second/new.h", "");
  CHECK_SAYS(Compiles(source).status(), "found");
  Write("first/twice.h", "#include_next <twice.h>");
  CheckFollows(Source("#include <twice.h>"), "second/twice.h");
}

TEST_CASE_FIXTURE(WithHeaders, "twin headers each get their own neighbours, and may include each other in a circle") {
  for (const std::string twin : {"a", "b"}) {
    Write("first/" + twin + "/top.h",
          "#pragma once\n#include \"config.h\"\n#if 0\n#include \"../a/top.h\"\n#endif\n// " + twin);
    Write("first/" + twin + "/config.h", "constexpr int " + twin + " = 1;");
  }
  CheckFollows(Source("#include <a/top.h>\n#include <b/top.h>\nstatic_assert(a);"), "first/b/config.h");
  Write("first/b/config.h", "\xEF\xBB\xBF");
  CHECK_SAYS(Compiles(Source("#include <a/top.h>\n#include <b/top.h>")).status(), "byte order mark");
}

TEST_CASE_FIXTURE(WithHeaders, "the working directory is not searched, and a folder may have any name") {
  const absl::Cleanup go_back = [before = fs::current_path()] { fs::current_path(before); };
  fs::current_path(folder.path());
  Write("k.h", "#error from the working directory");
  cuda::Source source = Source("#include \"given.h\"");
  source.headers["given.h"] = "#include \"k.h\"";
  source.include_directories = {"a, \"b\" c"};
  CheckFollows(source, "a, \"b\" c/k.h");
  CHECK_SAYS(Compiles(Source("#include \"k.h\"")).status(), "cannot open source file \"k.h\"");
}

TEST_CASE_FIXTURE(WithHeaders, "a record has each header's digest, and stays small with very many") {
  const cuda::Backend backend = cuda::Backend::CreateOffline({.architecture = "sm_90"}).value();
  const auto spec = hotforge::Signature<Store>::Specialize("f", {}, nullptr, 1).value();
  std::string includes;
  for (int i = 0; i < 3000; ++i) {
    const std::string name = "directory" + std::to_string(i % 1000) + "/header" + std::to_string(i) + ".h";
    Write("first/" + name, "");
    includes += "#include <" + name + ">\n";
  }
  Write("first/all.h", includes + Repeated("// A comment.\n", 10'000));
  const auto fields = [&] {
    return backend.Fingerprint(cuda::Backend::Lower(Source("#include <all.h>"), spec).value());
  };
  hotforge::Fields before = fields();
  std::size_t bytes = 0;
  for (const auto& [name, value] : before) bytes += name.size() + value.size() + 24;
  CHECK(bytes < 100 << 10);
  Write("first/directory7/header7.h", "//");
  hotforge::Fields after = fields();
  CHECK(std::erase_if(before, [&](const auto& field) { return after[field.first] != field.second; }) == 1);
  CHECK(!before.contains("header directory7/header7.h"));
  Write("first/directory999/header2999.h", "//");
  CHECK(fields() != after);
}

TEST_CASE_FIXTURE(WithHeaders, "code is not stored if a header has changed since its identity was taken") {
  const cuda::Backend backend = cuda::Backend::CreateOffline({.architecture = "sm_90"}).value();
  const auto spec = hotforge::Signature<Store>::Specialize("f", {}, nullptr, 1).value();
  Write("first/k.h", "constexpr int k = 1;");
  const auto unit = cuda::Backend::Lower(Source("#include <k.h>"), spec).value();
  CHECK(backend.Fingerprint(unit).contains("header k.h"));
  Write("first/k.h", "constexpr int k = 2;");
  CHECK_SAYS(backend.Emit(unit, spec).status(), "ABORTED: a header changed");
}

TEST_CASE("a source's first directives end before its first token, and outside any condition") {
  using cuda::detail::LengthOfFirstDirectives;
  CHECK(LengthOfFirstDirectives("int a;\n#include <a>\n") == 0);
  CHECK(LengthOfFirstDirectives("// c\n#define A \\\n 1\r\n\nint a;") == 21);
  CHECK(LengthOfFirstDirectives("#include <a>\n#ifdef A\n#include <b>\nint a;\n#endif\n") == 13);
  CHECK(LengthOfFirstDirectives("#if A\n#else\n#endif") == 18);
}

}  // namespace
}  // namespace test
