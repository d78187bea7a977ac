#pragma once

#include <algorithm>
#include <unordered_map>

#include "sim/base/containers.hpp"

namespace latecomer {

/// A value for each key, of which a run may use a few among millions. It hashes them until enough are in use for an
/// array to be the smaller. Adding a key may move the values.
template <class Value>
class KeyMap {
 public:
  explicit KeyMap(Value initial = {}) : initial_(std::move(initial)) {}

  Value& operator[](Id key) {
    if (key >= num_dense_) [[unlikely]]
      return beyond_dense(key);
    return dense_[key];
  }

  /// Calls `visit(key, value)` in no fixed order, perhaps for some keys that were never used.
  template <class Visit>
  void for_each(Visit visit) const {
    for (Id key = 0; key < num_dense_; ++key) visit(key, dense_[key]);
    for (const auto& [key, value] : sparse_) visit(key, value);
  }

 private:
  [[gnu::noinline]] Value& beyond_dense(Id key) {
    extent_ = std::max(extent_, std::size_t{key} + 1);
    if (extent_ - num_dense_ > 32 * sparse_.size() + 256) return sparse_.try_emplace(key, initial_).first->second;
    dense_.resize(extent_, initial_);
    num_dense_ = extent_;
    if (!sparse_.empty()) {
      for (auto& [each, value] : std::exchange(sparse_, {})) dense_[each] = std::move(value);
    }
    return dense_[key];
  }

  std::size_t num_dense_ = 0;
  std::vector<Value> dense_;
  std::size_t extent_ = 0;
  std::unordered_map<Id, Value> sparse_;
  Value initial_;
};

}  // namespace latecomer
