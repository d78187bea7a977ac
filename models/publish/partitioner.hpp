#pragma once

#include <functional>
#include <string_view>

#include "models/message.hpp"
#include "sim/random/stream.hpp"

namespace latecomer {

/// The hash by which Kafka's Java client places keys.
std::uint32_t murmur2(std::string_view bytes);

using Partitioner = std::function<Id(const Message&)>;

/// `rule` is a choice of `publisher.partitioner`. Key number n is hashed as the text "n". A sticky partitioner moves on
/// after `sticky_bytes`.
Partitioner make_partitioner(std::string_view rule, Id num_partitions, std::int64_t sticky_bytes, Stream choice);

}  // namespace latecomer
