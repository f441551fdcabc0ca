// Uses the package `hotforge-store`, and the records that the release stored.
#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <hotforge/hotforge.hpp>
#include <hotforge/store/byte_store.hpp>
#include <hotforge/store/chain.hpp>
#include <hotforge/store/directory.hpp>
#include <hotforge/store/record_store.hpp>
#include <hotforge/testing/store_laws.hpp>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <tuple>
#include <unordered_map>
#include <variant>
#include <vector>

#include "check.hpp"
#include "keys.hpp"

namespace store_part {

namespace fs = std::filesystem;
namespace hf = hotforge;
using namespace std::chrono_literals;
using hf::Const;
using Spec = hf::Specialization;

/// A persistent backend whose code is a number that the source works out from the key.
struct Numbers {
  struct Source {
    std::string text;
    std::function<double(const Spec&)> compute;
  };
  struct Executable {
    double answer = 0;
    double operator()(const auto&... /*arguments*/) const { return answer; }
  };
  static absl::StatusOr<Source> Lower(const Source& source, const Spec& /*spec*/) { return source; }
  static hf::Fields Fingerprint(const Source& unit) { return {{"text", unit.text}}; }
  static hf::Fields Target() { return {{"compiler", "numbers 1"}}; }
  static absl::StatusOr<hf::Artifact> Emit(Source& unit, const Spec& spec) {
    return std::to_string(unit.compute(spec));
  }
  static absl::StatusOr<Executable> Load(const hf::Artifact& code, const Spec& /*spec*/) {
    return Executable{std::stod(code)};
  }
};
using Cache = hf::Cache<Numbers>;

inline void CallScalarsAndText(Cache& cache) {
  using F = double(Const<bool>, Const<std::int8_t>, Const<std::int16_t>, Const<std::int32_t>, Const<std::int64_t>,
                   Const<std::uint8_t>, Const<std::uint16_t>, Const<std::uint32_t>, Const<std::uint64_t>, Const<float>,
                   Const<double>, Const<Mode>, Const<std::string>, Const<std::string_view>, int, const float*,
                   std::span<const int>, const Tile&);
  const auto compute = [](const Spec& spec) {
    Check(spec.Constant<Mode>(11) == Mode::kFast && spec.Constant<std::int64_t>(4) == -4);
    return spec.Constant<double>(10) + static_cast<double>(spec.Constant<std::string>(12).size());
  };
  const auto program = cache.Define<F>("scalars", Numbers::Source{"scalars", compute});
  Check(Must(program(true, -1, -2, -3, -4, 5, 6, 7, UINT64_MAX, 0.5F, 0.25, Mode::kFast, "nine long", "eight ch", 0,
                     nullptr, {}, {})) == 9.25);
  Check(Must(program(false, 0, 0, 0, -4, 0, 0, 0, 0, -0.0F, -0.0, Mode::kFast, "", {"a\0\xff", 3}, 1, nullptr, {},
                     {})) == 0);
}

inline void CallContainers(Cache& cache) {
  using Choice = std::variant<std::monostate, int, std::string>;
  using Ordered = std::map<std::string, int>;
  using Unordered = std::unordered_map<std::string, double>;
  using Tuple = std::tuple<int, std::pair<bool, std::string>>;
  using F = double(Const<std::span<const float>>, Const<std::array<std::int16_t, 3>>, Const<std::vector<std::string>>,
                   Const<Tile>, Const<std::span<const Tile>>, Const<Tuple>, Const<std::optional<int>>, Const<Choice>,
                   Const<Ordered>, Const<Unordered>, Const<std::vector<int>>);
  const auto compute = [](const Spec& spec) {
    Check(spec.Constant<std::array<std::int16_t, 3>>(1)[2] == -3 && spec.Constant<Tile>(3).scale == 1.5);
    Check(std::get<1>(spec.Constant<Tuple>(5)).second == "pair");
    return static_cast<double>(spec.Constant<std::span<const float>>(0).size() +
                               spec.Constant<std::vector<Tile>>(4).size() + spec.Constant<Choice>(7).index() +
                               spec.Constant<Ordered>(8).size()) +
           spec.Constant<std::optional<int>>(6).value_or(100);
  };
  const auto program = cache.Define<F>("containers", Numbers::Source{"containers", compute});
  const std::array<float, 3> taps{1, 2, 3};
  const std::array<Tile, 2> tiles{{{-2, 1.5}, {3, 2.5}}};
  const Tuple tuple{1, {true, "pair"}};
  Check(Must(program(taps, {1, 2, -3}, {"a", "", "bc"}, tiles[0], tiles, tuple, 10, Choice("text"),
                     {{"b", 2}, {"a", 1}}, {{"x", 1}, {"z", 3}, {"y", 2}}, {1, 2, 3})) == 19);
  Check(Must(program({}, {1, 2, -3}, {}, tiles[0], {}, tuple, std::nullopt, {}, {}, {}, {})) == 100);
}

using Shapes = double(hf::Shaped<const float, 2>, hf::Dynamic, Const<int>, Strided, Parity);

/// Calls a program of type `Shapes`, or its widenable form.
inline double CallShapes(const auto& program, std::int64_t rows, int constant) {
  const std::array<float, 2> numbers{1.5, 2.5};
  const std::array<std::int64_t, 1> two{2};
  const std::array<std::int64_t, 2> shape{rows, 7};
  const std::array arguments{hf::Argument::Constant(5),
                             hf::Argument::Constant(hf::ElementType::kF32, numbers.data(), two),
                             hf::Argument::Shaped(hf::ElementType::kBF16, nullptr, shape),
                             hf::Argument::Runtime(hf::ElementType::kI64, nullptr)};
  return Must(program({nullptr, {rows, 3}}, arguments, constant, {.extents = {4, 5}, .stride = 2}, 3));
}

inline double ComputeShapes(const Spec& spec) {
  Check(spec.Reader(4).Value<int>() == 1 && spec.KnownArguments(1)[1].Values<float>()[1] == 2.5);
  if (!spec.is_widened()) return static_cast<double>(spec.Extents(0)[0] * spec.Constant<int>(2));
  Check(!spec.IsKnown(0) && !spec.IsKnown(2) && spec.KnownExtents(0)[0] == hf::kUnknownExtent);
  Check(spec.KnownArguments(1)[2].extents()[0] == hf::kUnknownExtent);
  return -1;
}

/// Makes every call that has a record. Either all of them compile, or none may.
inline void CallEverything(const fs::path& records, bool writing) {
  const auto open = [&](const char* folder, const char* secret, const char* space) {
    const hf::DirectoryOptions options{.records = {.secret = secret, .read_only = !writing}};
    Cache cache({}, {},
                {.store = std::make_shared<hf::DirectoryStore>(records / folder, options), .store_namespace = space});
    cache.ForbidCompiling(!writing);
    return cache;
  };
  const auto expect = [writing](const Cache& cache, std::uint64_t builds) {
    const hf::Stats stats = cache.Stats();
    Check(stats.compiles == (writing ? builds : 0) && stats.store_hits == (writing ? 0 : builds) &&
          stats.store_errors == 0);
  };
  const Numbers::Source shapes{"shapes", ComputeShapes};

  Cache plain = open("own", "", "");
  CallScalarsAndText(plain);
  CallContainers(plain);
  Check(CallShapes(plain.Define<Shapes>("shapes", shapes), 2, 10) == 20);
  const auto wide = plain.Define<hf::Widenable<Shapes>>(
      "widened", shapes, hf::ProgramOptions{.use_store = true, .time_calls = false, .widen_after = 0});
  Check(CallShapes(wide, 8, 1) == -1 && CallShapes(wide, 9, 2) == -1 && wide.Stats().widened_hits == 1);
  expect(plain, 6);

  Cache tenant = open("own", "", "tenant");
  Check(CallShapes(tenant.Define<Shapes>("shapes", shapes), 2, 10) == 20);
  expect(tenant, 1);

  Cache trusting = open("signed", "open sesame", "");
  Check(CallShapes(trusting.Define<Shapes>("signed", shapes), 3, 10) == 30);
  expect(trusting, 1);
}

/// Takes one `part` of the documented record format from the front of `bytes`.
inline std::string_view TakePart(std::string_view& bytes) {
  std::size_t length = 0;
  for (std::size_t i = 0; i < 8; ++i) length |= std::size_t{static_cast<unsigned char>(bytes.at(i))} << (8 * i);
  const std::string_view part = bytes.substr(8, length);
  bytes = bytes.substr(8 + length);
  return part;
}

/// Parses each record by the documented grammar, and requires that the store gives the same.
inline void RecordsAreReadWhole(const fs::path& folder, const char* secret) {
  hf::DirectoryStore store(folder, {.records = {.secret = secret, .read_only = true}});
  const std::vector<hf::ByteStore::Item> items = Must(store.bytes().List());
  Check(!items.empty());
  for (const hf::ByteStore::Item& item : items) {
    const std::string bytes = Must(store.bytes().Get(item.key, hf::ByteStore::Access::kInspect)).value_or("");
    Check(hf::IsStoreKey(item.key) && item.bytes == bytes.size() && bytes.size() <= hf::kMaxRecordBytes);
    std::string_view body = std::string_view(bytes).substr(16);
    hf::Fields identity;
    for (std::string_view fields = TakePart(body); !fields.empty();) {
      const std::string name(TakePart(fields));
      identity[name] = TakePart(fields);
    }
    const hf::Record record = store.Get(identity).record.value_or(hf::Record{});
    Check(record.identity == identity && record.name == TakePart(body) && record.specialization == TakePart(body));
    Check(TakePart(body).size() == 8 && record.compile_time > 0s && record.artifact == TakePart(body));
  }
}

/// It has only the members that a ByteStore requires.
class MemoryBytes : public hf::ByteStore {
 public:
  [[nodiscard]] std::string Location() const override { return "memory"; }
  absl::StatusOr<std::optional<std::string>> Get(const std::string& key, Access /*access*/) override {
    const std::lock_guard lock(mutex_);
    const auto found = values_.find(key);
    return found == values_.end() ? std::nullopt : std::optional(found->second);
  }
  absl::Status Put(const std::string& key, std::string_view bytes) override {
    const std::lock_guard lock(mutex_);
    values_[key] = bytes;
    return absl::OkStatus();
  }
  absl::Status Remove(const std::string& key) override {
    const std::lock_guard lock(mutex_);
    values_.erase(key);
    return absl::OkStatus();
  }
  absl::StatusOr<std::vector<Item>> List() override {
    const std::lock_guard lock(mutex_);
    std::vector<Item> items;
    items.reserve(values_.size());
    for (const auto& [key, value] : values_) items.push_back({.key = key, .bytes = value.size(), .last_used = {}});
    return items;
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::string> values_;
};

inline void StoresChainAndSign(const fs::path& folder) {
  const auto bytes = std::make_shared<MemoryBytes>();
  CheckOk(hf::testing::CheckStoreLaws(*bytes));
  const auto near = std::make_shared<hf::RecordStore>(bytes);
  const hf::RecordOptions signing{.secret = "secret", .read_only = false, .lock_timeout = 1s};
  const auto far = std::make_shared<hf::DirectoryStore>(
      folder, hf::DirectoryOptions{.max_bytes = 1 << 20, .shared = false, .records = signing});
  CheckOk(hf::testing::CheckStoreLaws(far->bytes()));

  const hf::Record record{
      .identity = {{"a", "b"}}, .artifact = "code", .name = "name", .specialization = "name()", .compile_time = 5ms};
  Check(Must(far->Put(record)) && !near->Get(record.identity).record);
  hf::ChainStore chain(near, far);
  const hf::Store::Lookup found = chain.Get(record.identity);
  Check(found.record == record && found.errors.empty() && near->Get(record.identity).record == record);
  const std::unique_ptr<hf::StoreLock> lock = Must(chain.Lock(record.identity));
  const std::string key = Must(bytes->List()).at(0).key;
  Check(lock != nullptr && Must(bytes->TryLock(key)) != nullptr && Mentions(far->bytes().Location(), "chain"));
  Check(Must(far->bytes().Get(key, hf::ByteStore::Access::kUse)).has_value());
  Check(!hf::DirectoryStore(folder, {.records = {.secret = "wrong"}}).Get(record.identity).record);
  Check(!Must(hf::RecordStore(bytes, {.read_only = true}).Put(record)));

  const char* const chosen = std::getenv("HOTFORGE_CACHE_DIR");
  Check(chosen != nullptr && hf::DirectoryStore::DefaultDirectory() == chosen);
  hf::ChainStore listed(std::vector<std::shared_ptr<hf::Store>>{std::make_shared<hf::DirectoryStore>(), nullptr});
  Check(Must(listed.Put(record)) && hf::DirectoryStore(chosen).Get(record.identity).record == record);
}

inline void Run(const fs::path& records) {
  CallEverything(records, /*writing=*/false);
  for (const char* folder : {"own", "cpu", "cuda"}) RecordsAreReadWhole(records / folder, "");
  RecordsAreReadWhole(records / "signed", "open sesame");
  StoresChainAndSign(records / "chain");
}

}  // namespace store_part
