#pragma once

#include <vector>

#include "models/publish/client.hpp"
#include "models/publish/picker.hpp"
#include "models/publish/rate_curve.hpp"

namespace latecomer {

/// The send times, keys and sources of a real log. Keys and sources are empty if it has none.
struct Replay {
  std::vector<Time> times;
  std::vector<Id> keys;
  std::vector<Id> sources;
  Id num_sources = 1;
};

/// The applications of one `[publisher]` section: it decides when they publish, and what.
class Publisher {
 public:
  /// Tenants, and keys that are tied to a publisher, are numbered on from those of `previous`.
  Publisher(Run& run, const Section& section, Topic& topic, const Publisher* previous);

  void start();
  const Section& section() const { return section_; }
  Id first_tenant() const { return first_tenant_; }
  const Picker& tenants() const { return tenants_; }

 private:
  enum class Pattern : std::uint8_t { periodic, random_gaps, sleep_loop, replay };

  /// Usually one loop serves all the sources. Where they pace themselves, each has its own.
  struct Loop {
    RateCurve curve;
    double position;  ///< The expected number of messages so far.
    Stream gaps;
    double next_gap = 0;  ///< Drawn one message ahead, so that no event waits for it.
  };
  struct Burst {
    Id remaining;
    Message first;
  };

  void preload_backlog();
  Time next_time(Loop& loop, Time free_at);
  void schedule(Id loop, Time time);
  void on_due(Id loop);
  Message compose(Id source);
  void publish(Draft& draft);
  void continue_burst(Id burst);
  void on_burst_due(Id burst);

  Run& run_;
  const Section& section_;
  const Replay& replay_;
  Pattern pattern_;
  bool keys_are_tied_;
  bool bursts_share_key_;
  Id burst_size_;
  Id first_key_;
  Id first_tenant_;
  Picker sources_;
  Picker keys_;
  Picker tenants_;
  Sampler size_;
  Sampler burst_gap_;
  Sampler loop_overhead_;
  Distribution unit_gap_;
  double load_factor_;
  std::size_t num_replayed_ = 0;
  std::vector<Loop> loops_;
  std::vector<CpuQuota> quotas_;
  Pool<Burst> bursts_;
  Action due_;
  Action burst_due_;
  PublishClient client_;
};

}  // namespace latecomer
