#include "models/publish/partitioner.hpp"

#include <boost/crc.hpp>
#include <string>

namespace latecomer {
namespace {

std::uint32_t little_endian(std::string_view bytes) {
  std::uint32_t word = 0;
  for (std::size_t index = bytes.size(); index > 0; --index)
    word = word << 8 | static_cast<unsigned char>(bytes[index - 1]);
  return word;
}

std::uint32_t crc32(std::string_view bytes) {
  boost::crc_32_type crc;
  crc.process_bytes(bytes.data(), bytes.size());
  return crc.checksum();
}

/// Remembers the partitions of the first keys, which in most scenarios is all of them.
Partitioner by_hash(std::uint32_t (*hash)(std::string_view), Id num_partitions) {
  return [=, known = DenseMap<Id>(no_id)](const Message& message) mutable {
    constexpr Id max_remembered = 1 << 16;
    Id unknown = no_id;
    Id& partition = message.key < max_remembered ? known[message.key] : unknown;
    if (partition == no_id) partition = hash(std::to_string(message.key)) % num_partitions;
    return partition;
  };
}

Partitioner sticky(Id num_partitions, std::int64_t sticky_bytes, Stream choice) {
  struct Stay {
    Id partition = 0;
    std::int64_t bytes_left = 0;
  };
  return [=, stays = DenseMap<Stay>()](const Message& message) mutable {
    Stay& stay = stays[message.source];
    if (stay.bytes_left <= 0) stay = {choice.below(num_partitions), sticky_bytes};
    stay.bytes_left -= message.size;
    return stay.partition;
  };
}

}  // namespace

std::uint32_t murmur2(std::string_view bytes) {
  constexpr std::uint32_t multiplier = 0x5BD1E995;
  std::uint32_t hash = 0x9747B28C ^ static_cast<std::uint32_t>(bytes.size());
  for (; bytes.size() >= 4; bytes.remove_prefix(4)) {
    const std::uint32_t word = little_endian(bytes.substr(0, 4)) * multiplier;
    hash = hash * multiplier ^ (word ^ word >> 24) * multiplier;
  }
  if (!bytes.empty()) hash = (hash ^ little_endian(bytes)) * multiplier;
  hash = (hash ^ hash >> 13) * multiplier;
  return hash ^ hash >> 15;
}

Partitioner make_partitioner(std::string_view rule, Id num_partitions, std::int64_t sticky_bytes, Stream choice) {
  if (rule == "murmur2") {
    return by_hash([](std::string_view key) { return murmur2(key) & 0x7FFFFFFF; }, num_partitions);
  }
  if (rule == "crc32") return by_hash(crc32, num_partitions);
  if (rule == "modulo") return [=](const Message& message) { return message.key % num_partitions; };
  if (rule == "sticky") return sticky(num_partitions, sticky_bytes, choice);
  return [=, counts = DenseMap<Id>()](const Message& message) mutable {
    return counts[message.source]++ % num_partitions;
  };
}

}  // namespace latecomer
