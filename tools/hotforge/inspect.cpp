#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <hotforge/detail/base/text_table.hpp>
#include <hotforge/detail/build/identity.hpp>
#include <hotforge/store/detail/sha256.hpp>
#include <map>
#include <set>

#include "display.hpp"
#include "records.hpp"

namespace hotforge::tool {
namespace {

using detail::Escaped;
using Json = nlohmann::ordered_json;

double Seconds(Duration time) { return std::chrono::duration<double>(time).count(); }

std::string ProblemOf(const StoredRecord& stored) { return std::string(stored.record.status().message()); }

Json Summary(const StoredRecord& stored) {
  Json json{{"key", stored.item.key}, {"bytes", stored.item.bytes}, {"last_used", Timestamp(stored.item.last_used)}};
  if (!stored.record.ok()) {
    json["problem"] = ProblemOf(stored);
    return json;
  }
  json["name"] = stored.record->name;
  json["specialization"] = stored.record->specialization;
  json["compile_seconds"] = Seconds(stored.record->compile_time);
  return json;
}

/// Returns the identity for display. The binary specialization and any long value, such as a whole source, are replaced
/// by a short description and a digest.
Fields ReadableIdentity(const Record& record) {
  constexpr std::size_t kLongestValue = 4000;
  Fields fields = record.identity;
  for (auto& [name, value] : fields) {
    const bool is_key = name == detail::kSpecializationField;
    if (!is_key && value.size() <= kLongestValue && value.find('\n') == std::string::npos) continue;
    value = absl::StrCat(is_key ? record.specialization : ReadableSize(value.size()), " #",
                         absl::BytesToHexString(detail::Sha256(value).substr(0, 4)));
  }
  return fields;
}

std::set<std::string> ItemsOnlyIn(const std::string& list, const std::string& other) {
  std::set<std::string> items = absl::StrSplit(list, ',');
  for (const absl::string_view item : absl::StrSplit(other, ',')) items.erase(std::string(item));
  return items;
}

/// Describes a change as in `LLVM 19.1.7 -> 22.1.8`. For a long list, such as of CPU features, it names only the items
/// that were removed and added.
std::string DescribeChange(const std::string& from, const std::string& to) {
  constexpr std::ptrdiff_t kLongList = 8;
  if (std::ranges::count(from, ',') >= kLongList && from.find(' ') == std::string::npos) {
    std::vector<std::string> changes;
    for (const std::string& gone : ItemsOnlyIn(from, to)) changes.push_back(absl::StrCat("-", gone));
    for (const std::string& come : ItemsOnlyIn(to, from)) changes.push_back(absl::StrCat("+", come));
    if (!changes.empty()) return absl::StrJoin(changes, " ");
  }
  const std::size_t first_word = from.find(' ') + 1;
  const bool same_label = from.find('#') == std::string::npos && from.find('(') == std::string::npos &&
                          from.compare(0, first_word, to, 0, first_word) == 0;
  return absl::StrCat(from.empty() ? "(none)" : from, " -> ",
                      to.empty() ? "(none)" : to.substr(same_label ? first_word : 0));
}

absl::StatusOr<Record> ReadableRecord(const SourceStore& source, const std::string& key_prefix) {
  const absl::StatusOr<StoredRecord> stored = FindRecord(source, key_prefix);
  if (!stored.ok()) return stored.status();
  if (stored->record.ok()) return stored->record;
  return absl::DataLossError(
      absl::StrCat("record ", ShortKey(stored->item.key), " is unreadable: ", ProblemOf(*stored)));
}

}  // namespace

absl::StatusOr<Report> Stats(const SourceStore& source) {
  /// The totals for one program, or for the whole store.
  struct Sum {
    std::size_t records = 0;
    std::uint64_t bytes = 0;
    double compile_seconds = 0;

    [[nodiscard]] Json ToJson() const {
      return {{"records", records}, {"bytes", bytes}, {"compile_seconds", compile_seconds}};
    }
  };
  std::map<std::string, Sum> by_name;
  Sum all;
  std::size_t unreadable = 0;
  const absl::Status status = ForEachRecord(source, [&](const StoredRecord& stored) {
    const auto add = [&](Sum& sum) {
      ++sum.records;
      sum.bytes += stored.item.bytes;
      if (stored.record.ok()) sum.compile_seconds += Seconds(stored.record->compile_time);
    };
    add(all);
    stored.record.ok() ? add(by_name[stored.record->name]) : void(++unreadable);
    return absl::OkStatus();
  });
  if (!status.ok()) return status;

  Report report{"", all.ToJson()};
  report.json["unreadable"] = unreadable;
  report.json["programs"] = Json::array();
  detail::TextTable table({"records", "size", "compile time", "program"});
  const auto add_row = [&](const std::string& name, const Sum& sum) {
    table.Add({std::to_string(sum.records), ReadableSize(sum.bytes),
               ReadableDuration(absl::ToChronoNanoseconds(absl::Seconds(sum.compile_seconds))), name});
  };
  for (const auto& [name, sum] : by_name) {
    add_row(name, sum);
    report.json["programs"].emplace_back(sum.ToJson())["name"] = name;
  }
  add_row(unreadable == 0 ? "(all)" : absl::StrCat("(all, with ", unreadable, " unreadable)"), all);
  report.text = table.ToString();
  return report;
}

absl::StatusOr<Report> List(const SourceStore& source) {
  Json records = Json::array();
  detail::TextTable table({"key", "size", "compile time", "last used", "specialization"});
  const absl::Status status = ForEachRecord(source, [&](const StoredRecord& stored) {
    records.push_back(Summary(stored));
    const bool readable = stored.record.ok();
    table.Add({ShortKey(stored.item.key), ReadableSize(stored.item.bytes),
               readable ? ReadableDuration(stored.record->compile_time) : "", Timestamp(stored.item.last_used),
               readable ? stored.record->specialization : absl::StrCat("(", ProblemOf(stored), ")")});
    return absl::OkStatus();
  });
  if (!status.ok()) return status;
  return Report{table.ToString(), records};
}

absl::StatusOr<Report> Show(const SourceStore& source, const std::string& key_prefix) {
  const absl::StatusOr<StoredRecord> stored = FindRecord(source, key_prefix);
  if (!stored.ok()) return stored.status();
  Report report{"", Summary(*stored), !stored->sound()};
  detail::TextTable table({"key", stored->item.key});
  table.Add({"size", ReadableSize(stored->item.bytes)});
  table.Add({"last used", Timestamp(stored->item.last_used)});
  if (stored->record.ok()) {
    table.Add({"name", stored->record->name});
    table.Add({"compile time", ReadableDuration(stored->record->compile_time)});
    const Fields identity = ReadableIdentity(*stored->record);
    for (const auto& [name, value] : identity) table.Add({name, value});
    report.json["identity"] = identity;
  } else {
    table.Add({"problem", ProblemOf(*stored)});
  }
  report.text = table.ToString();
  return report;
}

absl::StatusOr<Report> Verify(const SourceStore& source) {
  Report report{"", {{"records", 0}, {"unknown_version", 0}, {"bad", Json::array()}}};
  std::size_t records = 0;
  std::size_t unknown = 0;
  const absl::Status status = ForEachRecord(source, [&](const StoredRecord& stored) {
    ++records;
    if (stored.sound()) {
      unknown += stored.record.ok() ? 0U : 1U;
    } else {
      absl::StrAppend(&report.text, ShortKey(stored.item.key), "  ", Escaped(ProblemOf(stored)), "\n");
      report.json["bad"].push_back(Summary(stored));
    }
    return absl::OkStatus();
  });
  if (!status.ok()) return status;
  report.json.update({{"records", records}, {"unknown_version", unknown}});
  report.found_fault = !report.json["bad"].empty();
  absl::StrAppend(&report.text, RecordCount(records), ": ", report.json["bad"].size(), " bad, ", unknown,
                  " of an unknown version\n");
  return report;
}

absl::StatusOr<Report> Diff(const SourceStore& source, const std::string& first, const std::string& second) {
  const absl::StatusOr<Record> a = ReadableRecord(source, first);
  const absl::StatusOr<Record> b = a.ok() ? ReadableRecord(source, second) : a;
  if (!b.ok()) return b.status();
  Fields from = ReadableIdentity(*a);
  Fields to = ReadableIdentity(*b);
  std::vector<Fields::value_type> differing;
  std::ranges::set_symmetric_difference(a->identity, b->identity, std::back_inserter(differing));
  Report report{differing.empty() ? "the identities are equal\n" : "", Json::array(), !differing.empty()};
  for (const auto& [name, unused] : Fields(differing.begin(), differing.end())) {
    absl::StrAppend(&report.text, Escaped(name + ": " + DescribeChange(from[name], to[name])), "\n");
    report.json.push_back({{"field", name}, {"from", from[name]}, {"to", to[name]}});
  }
  return report;
}

}  // namespace hotforge::tool
