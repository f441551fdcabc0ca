#include "offline.hpp"
#include "scale.cu.hpp"

namespace test {
namespace {

TEST_CASE_FIXTURE(ToPtx, "an embedded file has its own headers, twins and those that macros name too") {
  const cuda::Source source = cuda::embedded::scale_cu("Scale");
  CHECK(source.include_directories.empty());
  CHECK(Stores(PtxFor(source, 5), 321'059));
}

TEST_CASE_FIXTURE(Offline, "the embedder lists what it read, and names the cause of a failure") {
  const auto embed = [&](const std::filesystem::path& source, const std::string& output) {
    return InChild([&] { return Exec({std::getenv("HOTFORGE_TEST_EMBED_CUDA"), source, folder.path() / output}); });
  };
  Write("a b.h", "");
  const std::filesystem::path source = Write("2-d.cu", "\xEF\xBB\xBF#include \"a b.h\"\r\n");
  CHECK(embed(source, "out.hpp").exit_code == 0);
  CHECK_SAYS(ReadFile(folder.path() / "out.hpp"), "file_2_d_cu(std::string kernel)");
  CHECK_SAYS(ReadFile(folder.path() / "out.hpp.d"), "/a\\ b.h\n");
  CHECK_SAYS(embed(source, "a b.h").output, "is one of the inputs");
  CHECK_SAYS(embed(source, "no/out.hpp").output, "cannot be written");
  CHECK_SAYS(embed(folder.path() / "absent.cu", "out.hpp").output, "cannot be read");
  CHECK(embed(folder.path() / "absent.cu", "out.hpp").exit_code == 1);
  CHECK_SAYS(embed(Write("wide.cu", std::string("\xFF\xFE/\0/\0", 6)), "out.hpp").output, "UTF-16");
}

}  // namespace
}  // namespace test
