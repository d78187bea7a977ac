#include "models/publish/picker.hpp"

#include "sim/base/portable_math.hpp"

namespace latecomer {

Picker::Picker(Id count, bool in_turn, double skew, Stream stream)
    : count_(count), last_(count - 1), in_turn_(count == 1 || (in_turn && skew == 0)), stream_(stream) {
  if (skew == 0) return;
  double total = 0;
  for (Id rank = 1; rank <= count; ++rank) cumulative_shares_.push_back(total += portable::pow(rank, -skew));
  for (double& share : cumulative_shares_) share /= total;
}

}  // namespace latecomer
