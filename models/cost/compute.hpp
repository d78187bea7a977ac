#pragma once

#include <memory>
#include <vector>

#include "models/consumer/consumer.hpp"
#include "models/cost/prices.hpp"

namespace latecomer {

/// Measures what a consumer's platform bills: the time that instances exist, or the time that they work.
class ComputeMeter final : public Observer {
 public:
  ComputeMeter(Run& run, const Consumer& consumer);

  void observe(const Sighting& sighting) override;
  double mean_instances() const;
  /// A month's usage. `per_second` is from `Traffic`.
  Readings monthly_usage(double per_second) const;

 private:
  enum class Tariff : std::uint8_t { own, machine, app_engine, cloud_run, cloud_functions, lambda };
  struct Activity {
    Id num_running = 0;
    Time since = 0;
    Time paid_until = 0;
    Time finished = 0;        ///< Its last run.
    std::int64_t serial = 0;  ///< Of the instance that had this place then.
  };

  static Tariff tariff_of(const Section& consumer);
  void on_warmed_up();
  void on_publishing_ended();
  void note_lingering(Activity& activity, Id instance, Stage stage);
  double lingered_seconds(Time idle) const;
  double seconds_paid_for() const;

  Run& run_;
  const Consumer& consumer_;
  Tariff tariff_;
  bool is_scaled_;
  Time window_start_ = 0;
  double seconds_at_start_ = 0;
  double seconds_at_end_ = undefined;
  std::vector<Activity> activities_;  ///< By instance.
  double billed_seconds_ = 0;
  double lingered_seconds_ = 0;  ///< Billed for instances that had stopped, and whose places are taken again.
  std::int64_t num_calls_ = 0;
};

}  // namespace latecomer
