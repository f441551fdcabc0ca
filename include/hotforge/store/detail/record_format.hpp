#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <absl/strings/escaping.h>

#include <cstdint>
#include <cstring>
#include <hotforge/detail/base/parts.hpp>
#include <hotforge/store.hpp>
#include <hotforge/store/byte_store.hpp>
#include <hotforge/store/detail/sha256.hpp>
#include <optional>
#include <string>
#include <string_view>

// The grammar is in docs/stores.md. Every version has the same magic, version and checksum around its body, which is
// how a newer record is told from a damaged one.
namespace hotforge::detail {

inline constexpr std::string_view kRecordMagic = "HOTFORGE";
inline constexpr std::uint64_t kRecordVersion = 1;

inline std::string EncodeNumber(std::uint64_t number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

/// Reads the first eight bytes, which the caller must have checked are there.
inline std::uint64_t DecodeNumber(std::string_view bytes) {
  std::uint64_t number = 0;
  std::memcpy(&number, bytes.data(), sizeof number);
  return number;
}

inline std::string EncodeFields(const Fields& fields) {
  std::string bytes;
  for (const auto& [name, value] : fields) {
    AppendPart(bytes, name);
    AppendPart(bytes, value);
  }
  return bytes;
}

inline std::optional<Fields> DecodeFields(std::string_view bytes) {
  constexpr std::size_t kMostFields = 1 << 16;
  Fields fields;
  while (!bytes.empty()) {
    const auto name = TakePart(bytes);
    const auto value = TakePart(bytes);
    if (!name || !value || fields.size() == kMostFields) return std::nullopt;
    if (!fields.empty() && *name <= fields.rbegin()->first) return std::nullopt;
    fields.emplace_hint(fields.end(), *name, *value);
  }
  return fields;
}

inline std::string StoreKeyOf(const Fields& identity) { return absl::BytesToHexString(Sha256(EncodeFields(identity))); }

/// Returns the record's bytes, which are signed if `secret` is not empty.
inline std::string EncodeRecord(const Record& record, std::string_view secret) {
  std::string bytes = std::string(kRecordMagic) + EncodeNumber(kRecordVersion);
  bytes += JoinParts({EncodeFields(record.identity), record.name, record.specialization,
                      EncodeNumber(static_cast<std::uint64_t>(record.compile_time.count())), record.artifact});
  AppendPart(bytes, secret.empty() ? "" : HmacSha256(secret, bytes));
  return bytes += Sha256(bytes);
}

/// Fails with DataLoss if the record is damaged, Unimplemented if it is whole but of an unknown version, and
/// PermissionDenied if `secret` is not empty and did not sign it.
inline absl::StatusOr<Record> DecodeRecord(std::string_view bytes, std::string_view secret) {
  constexpr std::size_t kHeadBytes = kRecordMagic.size() + sizeof kRecordVersion;
  if (bytes.size() < kHeadBytes + kDigestBytes || bytes.size() > kMaxRecordBytes || !bytes.starts_with(kRecordMagic)) {
    return absl::DataLossError("it is cut off, or is no record");
  }
  const std::string_view checked = bytes.substr(0, bytes.size() - kDigestBytes);
  if (!SameDigest(Sha256(checked), bytes.substr(checked.size()))) return absl::DataLossError("its checksum is wrong");
  if (const std::uint64_t version = DecodeNumber(bytes.substr(kRecordMagic.size())); version != kRecordVersion) {
    return absl::UnimplementedError("its format version, " + std::to_string(version) + ", is unknown to this release");
  }
  const auto parts = SplitParts<6>(checked.substr(kHeadBytes));
  if (!parts) return absl::DataLossError("its parts do not add up");
  const auto& [identity, name, specialization, time, artifact, signature] = *parts;
  const std::string_view signed_bytes = checked.substr(0, checked.size() - signature.size() - sizeof(std::uint64_t));
  if (!secret.empty() && !SameDigest(HmacSha256(secret, signed_bytes), signature)) {
    return absl::PermissionDeniedError(signature.empty() ? "it is not signed" : "it is not signed with this secret");
  }
  std::optional<Fields> fields = DecodeFields(identity);
  if (!fields || time.size() != sizeof(std::uint64_t)) return absl::DataLossError("a part is malformed");
  return Record{*std::move(fields), Artifact(artifact), std::string(name), std::string(specialization),
                Duration(static_cast<Duration::rep>(DecodeNumber(time)))};
}

/// Says whether `key` holds a whole record of an unknown version. A later release wrote it, so it must not be replaced.
inline absl::StatusOr<bool> HoldsUnknownVersion(ByteStore& store, const std::string& key) {
  const auto held = store.Get(key, ByteStore::Access::kInspect);
  if (!held.ok()) return held.status();
  return held->has_value() && absl::IsUnimplemented(DecodeRecord(held->value_or(""), "").status());
}

}  // namespace hotforge::detail
