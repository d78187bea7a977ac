#pragma once

#include <cstdint>

#include "models/scenario/section.hpp"

namespace latecomer {

/// What a consumer tells the broker about the messages of one response.
enum class BatchResponse : std::uint8_t {
  each,     ///< It answers for each message when that is done.
  whole,    ///< The first failure ends the batch, and all of it comes back.
  partial,  ///< When the batch ends, it lists those that failed.
};

BatchResponse batch_response_of(const Section& consumer);

/// Lambda's limit on the payload of one invocation.
inline constexpr std::int64_t max_invocation_bytes = 6 << 20;

}  // namespace latecomer
