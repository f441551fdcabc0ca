// Reads the records that releases stored. The calls below must keep their types and values, since those are the keys.
#include <boost/hana/define_struct.hpp>
#include <complex>
#include <hotforge/stable.hpp>
#include <hotforge/strided.hpp>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <unordered_map>

#include "store_support.hpp"

namespace test::records {

enum class Mode : std::uint8_t { kFast = 7 };

struct Tile {
  BOOST_HANA_DEFINE_STRUCT(Tile, (std::int8_t, rows), (double, scale));
};

struct Tensor {
  std::array<std::int64_t, 2> extents{};
  int stride = 1;
};

/// Callers pass an `int` for this mark, and only its parity is in the key.
struct Parity {};

struct Node {
  int value = 0;
  const Node* next = nullptr;
  const short* codes = nullptr;
  std::size_t count = 0;
  void* other = nullptr;
  void* function = nullptr;
  int visits = 0;

  friend void HotforgeConstants(hotforge::Constants& keep, const Node& node) {
    keep(node.value, node.next, node.count);
    keep.Array(node.codes, node.count);
    keep.Object<Node>(node.other);
    keep.Function(node.function);
  }
};

}  // namespace test::records

template <>
struct hotforge::ParamTraits<test::records::Tensor> {
  static void Encode(KeySink auto& sink, const test::records::Tensor& array) {
    sink.Value(array.stride == 1);
    sink.Shape(ElementType::kF32, std::span(array.extents));
  }
};

template <>
struct hotforge::ParamTraits<test::records::Parity> {
  using Passed = int;
  static void Encode(KeySink auto& sink, int number) { sink.Value(number % 2); }
};

namespace test::records {
namespace {

using hotforge::Argument;
using hotforge::ElementType;
using hotforge::Fields;
using hotforge::Widenable;

fs::path Releases() { return fs::path(std::getenv("HOTFORGE_TEST_SOURCE")) / "records"; }

/// A copy of one store of a release, so that nothing writes to the source tree. It notes the records that are found.
struct ReleasedStore : hotforge::Store {
  explicit ReleasedStore(const fs::path& name)
      : secret(name.filename() == "signed" ? "open sesame" : ""),
        directory(folder.path(), {.shared = true, .records = {.secret = secret}}) {
    fs::copy(Releases() / name, folder.path(), fs::copy_options::recursive);
  }

  Lookup Get(const Fields& identity) override {
    Lookup lookup = directory.Get(identity);
    if (lookup.record) found.insert(hotforge::detail::StoreKeyOf(identity));
    return lookup;
  }
  absl::StatusOr<bool> Put(const hotforge::Record& /*record*/) override { return false; }

  TemporaryDirectory folder;
  std::string secret;
  hotforge::DirectoryStore directory;
  std::set<std::string> found;
};

/// Parses a record by the grammar in docs/stores.md, with none of the library's code.
hotforge::Record Parse(std::string_view bytes) {
  const auto number = [](std::string_view from) {
    std::size_t value = 0;
    for (std::size_t i = 0; i < 8; ++i) value |= std::size_t{static_cast<unsigned char>(from.at(i))} << (8 * i);
    return value;
  };
  const auto take_part = [&](std::string_view& from) {
    const std::string_view part = from.substr(8, number(from));
    from.remove_prefix(8 + part.size());
    return part;
  };
  hotforge::Record record;
  bytes.remove_prefix(16);
  for (std::string_view fields = take_part(bytes); !fields.empty();) {
    const std::string name(take_part(fields));
    record.identity[name] = take_part(fields);
  }
  record.name = take_part(bytes);
  record.specialization = take_part(bytes);
  record.compile_time = std::chrono::nanoseconds(number(take_part(bytes)));
  record.artifact = take_part(bytes);
  return record;
}

void CheckWithTool(const char* tool, const ReleasedStore& store, const std::vector<fs::path>& files) {
  const auto run = [&](std::vector<std::string> words) {
    words.insert(words.begin(), {tool, "--json", "--store", store.folder.path()});
    const ChildResult result =
        InChild([&] { return setenv("HOTFORGE_SECRET", store.secret.c_str(), 1) == 0 ? Exec(words) : -1; });
    REQUIRE_MESSAGE(result.exit_code == 0, result.output);
    return nlohmann::json::parse(result.output);
  };
  const TemporaryDirectory copy;
  CHECK(run({"list"}).size() == files.size());
  CHECK(run({"verify"}) ==
        nlohmann::json{{"records", files.size()}, {"unknown_version", 0}, {"bad", nlohmann::json::array()}});
  CHECK(run({"copy", "--shared", "--to", copy.path()})["copied"] == files.size());
  for (const fs::path& file : files)
    CHECK(ReadFile(copy.path() / fs::relative(file, store.folder.path())) == ReadFile(file));
}

TEST_CASE("every record of every release is listed, read, verified and copied whole") {
  std::map<std::string, std::size_t> counts;
  for (const fs::path& release : fs::directory_iterator(Releases())) {
    if (!fs::is_directory(release)) continue;
    for (const fs::path& original : fs::directory_iterator(release)) {
      INFO(original.string());
      ReleasedStore store(original.lexically_relative(Releases()));
      const std::vector<fs::path> files = FilesIn(store.folder.path(), ".hfr");
      counts[release.filename()] += files.size();
      CHECK(store.directory.bytes().List().value().size() == files.size());
      for (const fs::path& file : files) {
        const hotforge::Record record = Parse(ReadFile(file));
        CHECK(store.Get(record.identity).record == record);
      }
      if (const char* tool = std::getenv("HOTFORGE_TEST_TOOL")) CheckWithTool(tool, store, files);
    }
  }
  CHECK(counts["0.1.0"] == 10);
  CHECK(counts["0.2.0"] == 12);
  CHECK(counts["0.3.0"] == 12);
}

/// The backend of the stores `own` and `signed`. Its code is a number, which every call returns.
struct NumberBackend {
  using Source = std::string;
  struct Executable {
    template <class Prototype>
    auto Call(const auto&... /*arguments*/) const {
      return static_cast<typename std::function<Prototype>::result_type>(number);
    }
    double number;
  };
  static absl::StatusOr<Source> Lower(const Source& text, const Specialization& /*spec*/) { return text; }
  static Fields Fingerprint(const Source& text) { return {{"text", text}}; }
  [[nodiscard]] Fields Target() const { return target; }
  static absl::StatusOr<hotforge::Artifact> Emit(const Source& /*text*/, const Specialization& /*spec*/) {
    return absl::InternalError("every call must be a hit");
  }
  static absl::StatusOr<Executable> Load(const hotforge::Artifact& code, const Specialization& /*spec*/) {
    return Executable{std::stod(code)};
  }
  Fields target;
};

Cache<NumberBackend> CacheOf(std::shared_ptr<ReleasedStore> store, Fields target, std::string space = "") {
  Cache cache(NumberBackend{std::move(target)}, {.store = std::move(store), .store_namespace = std::move(space)});
  cache.ForbidCompiling();
  return cache;
}

void CheckAllWereHit(const ReleasedStore& store) {
  for (const fs::path& file : FilesIn(store.folder.path(), ".hfr")) {
    const hotforge::Record record = Parse(ReadFile(file));
#ifndef HOTFORGE_HAS_FLOAT16
    if (record.name == "numbers") continue;  // Its key holds a _Float16.
#endif
    CHECK_MESSAGE(store.found.contains(file.stem()), record.specialization);
  }
}

TEST_CASE("the records of 0.1.0 are hit: scalars, containers, shapes, a user's keys, a namespace and a signature") {
  const Fields target{{"compiler", "numbers 1"}};
  const auto own = std::make_shared<ReleasedStore>("0.1.0/own");
  auto cache = CacheOf(own, target);

  using Scalars = double(Const<bool>, Const<std::int8_t>, Const<std::int16_t>, Const<std::int32_t>, Const<std::int64_t>,
                         Const<std::uint8_t>, Const<std::uint16_t>, Const<std::uint32_t>, Const<std::uint64_t>,
                         Const<float>, Const<double>, Const<Mode>, Const<std::string>, Const<std::string_view>, int,
                         const float*, std::span<const int>, const Tile&);
  const auto scalars = cache.Define<Scalars>("scalars", "scalars");
  CHECK(scalars(true, -1, -2, -3, -4, 5, 6, 7, UINT64_MAX, 0.5F, 0.25, Mode::kFast, "nine long", "eight ch", 0, nullptr,
                {}, {})
            .value() == 9.25);
  CHECK(scalars(false, 0, 0, 0, -4, 0, 0, 0, 0, -0.0F, -0.0, Mode::kFast, "", {"a\0\xff", 3}, 1, nullptr, {}, {})
            .value() == 0);

  using Tuple = std::tuple<int, std::pair<bool, std::string>>;
  using Containers =
      double(Const<std::span<const float>>, Const<std::array<std::int16_t, 3>>, Const<std::vector<std::string>>,
             Const<Tile>, Const<std::span<const Tile>>, Const<Tuple>, Const<std::optional<int>>,
             Const<std::variant<std::monostate, int, std::string>>, Const<std::map<std::string, int>>,
             Const<std::unordered_map<std::string, double>>, Const<std::vector<int>>);
  const auto containers = cache.Define<Containers>("containers", "containers");
  const std::array<float, 3> taps{1, 2, 3};
  const std::array<Tile, 2> tiles{{{-2, 1.5}, {3, 2.5}}};
  const Tuple tuple{1, {true, "pair"}};
  CHECK(containers(taps, {1, 2, -3}, {"a", "", "bc"}, tiles[0], tiles, tuple, 10, "text", {{"b", 2}, {"a", 1}},
                   {{"x", 1}, {"z", 3}, {"y", 2}}, {1, 2, 3})
            .value() == 19);
  CHECK(containers({}, {1, 2, -3}, {}, tiles[0], {}, tuple, std::nullopt, {}, {}, {}, {}).value() == 100);

  using Shapes = double(hotforge::Shaped<const float, 2>, hotforge::Dynamic, Const<int>, Tensor, Parity);
  const auto call = [](const auto& program, std::int64_t rows, int constant) {
    const std::array<float, 2> numbers{1.5, 2.5};
    const std::array<std::int64_t, 1> two{2};
    const std::array<std::int64_t, 2> shape{rows, 7};
    const std::array arguments{Argument::Constant(5), Argument::Constant(ElementType::kF32, numbers.data(), two),
                               Argument::Shaped(ElementType::kBF16, nullptr, shape),
                               Argument::Runtime(ElementType::kI64, nullptr)};
    return program({nullptr, {rows, 3}}, arguments, constant, {.extents = {4, 5}, .stride = 2}, 3).value();
  };
  CHECK(call(cache.Define<Shapes>("shapes", "shapes"), 2, 10) == 20);
  CHECK(call(cache.Define<Widenable<Shapes>>("widened", "shapes", {.widen_after = 0}), 8, 1) == -1);
  CHECK(call(CacheOf(own, target, "tenant").Define<Shapes>("shapes", "shapes"), 2, 10) == 20);
  CheckAllWereHit(*own);

  const auto with_secret = std::make_shared<ReleasedStore>("0.1.0/signed");
  CHECK(call(CacheOf(with_secret, target).Define<Shapes>("signed", "shapes"), 3, 10) == 30);
  CheckAllWereHit(*with_secret);
}

TEST_CASE("the records of 0.2.0 are hit: a graph, wide numbers, strides and a tuned signature's winner") {
  const auto own = std::make_shared<ReleasedStore>("0.2.0/own");
  auto cache = CacheOf(own, {});

  const std::array<short, 3> codes{1, 2, 3};
  Node leaf{.value = 7, .codes = codes.data(), .count = 3, .visits = 2};
  CHECK(cache.Define<long(Const<Node>)>("graph", "0.2.0")({.value = 5, .next = &leaf, .other = &leaf}).value() == 1);

#ifdef HOTFORGE_HAS_FLOAT16
  __extension__ using Half = _Float16;
  __extension__ using Int128 = __int128;
  using Numbers =
      long(Const<Half>, Const<std::complex<double>>, Const<Int128>, Const<std::vector<std::complex<float>>>);
  CHECK(cache.Define<Numbers>("numbers", "0.2.0")(Half{1}, {0, 20}, Int128{300} << 100, {{1, 2}}).value() == 321);
#endif

  using Column = hotforge::Strided<const float, 1>;
  CHECK(cache.Define<long(Column)>("strided", "0.2.0")({nullptr, {2}, {3}}).value() == 6);
  CHECK(cache.Define<long(Widenable<Column>)>("widened", "0.2.0", {.widen_after = 0})({nullptr, {4}, {-1}}).value() ==
        99);

  CHECK(cache.Define<long(hotforge::Tuned<int, 64, 4, 16>)>("tuned", "0.2.0")(64).value() == 4);
  // The winner spares a call the other candidates, which have the identities of plain constants.
  const auto candidate = cache.Define<long(Const<int>)>("candidate", "0.2.0");
  for (const int value : {64, 16}) CHECK(candidate(value).value() == value);
  CheckAllWereHit(*own);
}

TEST_CASE("the records of 0.3.0 are hit: a stable object, pointer and span, and the lists of their forms") {
  using hotforge::Stable;
  const auto own = std::make_shared<ReleasedStore>("0.3.0/own");
  auto cache = CacheOf(own, {});
  const std::array numbers{1, 2};
  CHECK(cache.Define<long(Stable<Tensor>, Const<int>)>("object", "0.3.0")(Tensor(), 1).value() == 101);
  CHECK(cache.Define<long(Stable<const void*>, Const<int>)>("pointer", "0.3.0")(numbers.data(), 2).value() == 102);
  CHECK(cache.Define<long(Stable<std::span<const int>>, Const<int>)>("span", "0.3.0")(numbers, 3).value() == 103);
  CheckAllWereHit(*own);
}

}  // namespace
}  // namespace test::records
