#pragma once

#include <memory>

#include "models/scenario/section.hpp"
#include "models/subscription/store.hpp"

namespace latecomer {

/// Lets messages out of `store` no faster than the consumer's `quota.*` allow. With no quota, it is `store` itself.
std::unique_ptr<Store> with_quota(Subscription& subscription, std::unique_ptr<Store> store, const Section& consumer);

}  // namespace latecomer
