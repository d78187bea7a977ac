#pragma once

#include <string>
#include <vector>

#include "models/study/sweep.hpp"

namespace latecomer {

/// The rows of `runs` that share a point and a consumer.
using Group = std::vector<std::size_t>;
std::vector<Group> group_rows(const SweepResult& result);
std::vector<const Column*> figures_of(const SweepResult& result);
std::vector<double> values_of(const Column& figure, const Group& group);

/// One row for each point and consumer. Each figure has its mean, then the columns NAME_low and NAME_high (the mean's
/// 95% interval), and NAME_band_low and NAME_band_high (where 90% of single runs fall).
Table summarize(const SweepResult& result);

/// Each later point against the first, paired by replication. One row for each variant, consumer and metric, with
/// `baseline`, `value`, `difference`, its 95% interval (`difference_low`, `difference_high`) and `verdict`.
Table paired_differences(const SweepResult& result);

}  // namespace latecomer
