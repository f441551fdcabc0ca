#include <map>
#include <random>

#include "store_support.hpp"

namespace test {
namespace {

using hotforge::Record;
using hotforge::detail::DecodeRecord;
using hotforge::detail::EncodeRecord;

// Never regenerate these: every later release must find and read them.
constexpr std::string_view kPlainKey = "3645b16f3a895644e7198c82bcbdaaba09bf0bd84fe8272eae9f9b20568c186a";
constexpr std::string_view kSignedKey = "bf0e00cd5390c12952387486f0ceba400ef780a6b0f7998f1d2cf9c6e9c26fb8";

fs::path Golden() { return fs::path(std::getenv("HOTFORGE_TEST_SOURCE")) / "store/golden"; }

Cache<FakeBackend> GoldenCache(const std::string& secret) {
  const hotforge::DirectoryOptions options{.shared = true, .records = {.secret = secret, .read_only = true}};
  Cache cache(FakeBackend{}, hotforge::Strict{},
              {.store = std::make_shared<hotforge::DirectoryStore>(Golden(), options),
               .store_namespace = "golden",
               .warn = nullptr});
  cache.ForbidCompiling();
  return cache;
}

TEST_CASE("golden records are found by their calls") {
  using Plain = std::int64_t(Const<int>, float*, hotforge::Shaped<float, 2>, Const<std::string_view>);
  const auto plain = [](const std::string& secret) {
    return GoldenCache(secret).Define<Plain>("any name", {.fingerprint = "v1"})(7, nullptr, {nullptr, {2, 3}}, "ab");
  };
  CHECK(plain("").value() == 11);
  CHECK_FALSE(plain("golden").ok());

  using Map = std::map<std::string, std::optional<std::vector<short>>>;
  const auto nested = [](const std::string& secret) {
    return GoldenCache(secret).Define<std::int64_t(Const<Map>, hotforge::Dynamic)>("golden", {.fingerprint = "v1"})(
        Map{{"k", std::vector<short>{1, -1}}}, std::array{hotforge::Argument::Constant(0.5)});
  };
  CHECK(nested("golden").value() == 22);
  CHECK(nested("").value() == 22);
  CHECK_FALSE(nested("other").ok());
}

TEST_CASE("golden records are read whole, and written again byte for byte") {
  for (const auto& [key, secret] : {std::pair{kPlainKey, ""}, {kSignedKey, "golden"}}) {
    const std::string bytes = ReadFile(Golden() / key.substr(0, 2) / (std::string(key) + ".hfr"));
    const Record record = DecodeRecord(bytes, secret).value();
    CHECK(record.name == "golden");
    CHECK(record.specialization.starts_with("golden("));
    CHECK(record.compile_time == 30ms);
    CHECK(hotforge::detail::StoreKeyOf(record.identity) == key);
    CHECK(EncodeRecord(record, secret) == bytes);
  }
}

TEST_CASE("seeded records survive a round trip, and no mutation of a signed one is accepted as another") {
  std::mt19937_64 random(4);
  const auto bytes = [&](std::size_t most) {
    std::string text(random() % most, '\0');
    for (char& byte : text) byte = static_cast<char>(random());
    return text;
  };
  for (int round = 0; round < 300; ++round) {
    Record record{{}, bytes(300), bytes(20), bytes(40), hotforge::Duration(static_cast<std::int64_t>(random()))};
    for (auto fields = random() % 6; fields > 0; --fields) record.identity[bytes(8)] = bytes(30);
    const std::string whole = EncodeRecord(record, "secret");
    REQUIRE(DecodeRecord(whole, "secret").value() == record);
    for (int i = 0; i < 50; ++i) {
      // The checksum is made right, so that the parser behind it is reached.
      std::string mutant = whole.substr(0, whole.size() - 32);
      mutant.replace(random() % mutant.size(), random() % 9, bytes(9));
      mutant += hotforge::detail::Sha256(mutant);
      DecodeRecord(mutant, "").IgnoreError();
      REQUIRE(DecodeRecord(mutant, "secret").ok() == (mutant == whole));
    }
  }
}

}  // namespace
}  // namespace test
