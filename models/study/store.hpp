#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "models/study/outcome.hpp"

namespace latecomer {

/// A SQLite file of finished runs. Several processes may share one; each `SweepStore` belongs to one thread.
class SweepStore {
 public:
  static constexpr int format = 1;

  /// Stands for a resolved scenario and its seed.
  struct Key {
    std::int64_t settings = 0;
    std::int64_t fit = 0;
    std::int64_t seed = 0;
  };

  /// Creates the file if need be. Refuses one that is anything but a store of this format.
  explicit SweepStore(const std::string& path);
  ~SweepStore();

  Key key_of(const Scenario& scenario);
  /// The runs from replication `first` up to but not including `end`.
  std::map<std::size_t, PackedRun> find(const Key& key, std::size_t first, std::size_t end);
  void add(const Key& key, std::size_t replication, const PackedRun& run);
  /// Nothing is kept until this is called, and meanwhile other processes wait to write.
  void commit();

 private:
  class Database;

  std::int64_t id_of(std::string_view words);

  std::unique_ptr<Database> database_;
};

}  // namespace latecomer
