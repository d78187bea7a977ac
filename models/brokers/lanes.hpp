#pragma once

#include <string_view>

#include "models/subscription/subscription.hpp"

namespace latecomer {

/// For a subscription that gives each lane to one handler at a time. Adds a caveat if the lanes, not the handlers,
/// limit a load that is near their capacity. `lanes` names them, and `setting` is what gives more.
void note_too_few_lanes(const Subscription& subscription, double num_lanes, std::string_view lanes,
                        std::string_view setting);
/// The same, where each key is a lane.
void note_too_few_keys(const Subscription& subscription);

}  // namespace latecomer
