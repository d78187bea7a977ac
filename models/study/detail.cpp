#include <algorithm>

#include "models/study/sweep.hpp"

namespace latecomer {
namespace {

/// Histograms of several runs, added up. Their columns are the consumer, the value, the count and the running share.
class PooledBins {
 public:
  void add(const Table& bins) {
    if (bins.num_rows() == 0) return;
    const std::vector<Column>& columns = bins.columns();
    value_name_ = columns[1].name;
    for (std::size_t row = 0; row < bins.num_rows(); ++row)
      counts_[columns[0].texts[row]][columns[1].numbers[row]] += columns[2].numbers[row];
  }

  Table table() const {
    Table table;
    for (const auto& [consumer, bins] : counts_) {
      double total = 0;
      double cumulative = 0;
      for (const auto& [value, count] : bins) total += count;
      for (const auto& [value, count] : bins) {
        table.add_row();
        table.set("consumer", consumer);
        table.set(value_name_, value);
        table.set("count", count);
        table.set("cumulative_share", (cumulative += count) / total);
      }
    }
    return table;
  }

 private:
  std::string value_name_;
  std::map<std::string, std::map<double, double>> counts_;
};

}  // namespace

Table make_detail(const SweepPlan& plan, const std::string& name, const Execution& execution) {
  if (!contains(detail_names, name)) refuse("there is no table called {}; choose from {}", name, joined(detail_names));
  const bool is_pooled = contains({"waits", "lateness", "latencies"}, name);
  const std::size_t replications = is_pooled ? static_cast<std::size_t>(plan.replications) : 1;
  std::vector<Table> tables(plan.points.size());
  std::vector<PooledBins> pools(plan.points.size());
  std::mutex mutex;
  parallel_for(tables.size() * replications, execution, [&](std::size_t index, const std::atomic<bool>& cancelled) {
    const std::size_t point = index / replications;
    std::optional<Scenario> scenario;
    try {
      scenario = plan.at(point);
      RunResult run = simulate(*scenario, {scenario->seed(), index % replications, {name}, &cancelled});
      const std::lock_guard lock(mutex);
      is_pooled ? pools[point].add(run.details[name]) : static_cast<void>(tables[point] = std::move(run.details[name]));
    } catch (const InputError&) {
      // A run that fails anyway has its reason among the runs; a limit of the table itself must be told.
      if (scenario && !run_packed(*scenario, index % replications, &cancelled).layout.empty()) throw;
    }
  });

  const PointLabels labels = label_points(plan, execution);
  Table all;
  for (std::size_t point = 0; point < tables.size(); ++point) {
    Table table = is_pooled ? pools[point].table() : std::move(tables[point]);
    if (labels.columns.columns().empty() && tables.size() == 1) return table;
    Table labelled = pick_rows(labels.columns, std::vector(table.num_rows(), point));
    for (const Column& column : table.columns()) labelled.add_column(column);
    all.append(labelled);
  }
  return all;
}

}  // namespace latecomer
