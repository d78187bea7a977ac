#pragma once

#include <cstdint>
#include <future>
#include <stdexcept>

#include "models/logs/clock.hpp"

namespace latecomer {

// The layouts are fixed by Apache Arrow's C stream interface, through which DuckDB hands over rows without a copy.
struct ArrowArray {
  std::int64_t length, null_count, offset, num_buffers, num_children;
  const void** buffers;
  ArrowArray** children;
  ArrowArray* dictionary;
  void (*release)(ArrowArray*);
  void* private_data;
};

struct ArrowArrayStream {
  int (*get_schema)(ArrowArrayStream*, void*);
  int (*get_next)(ArrowArrayStream*, ArrowArray*);
  const char* (*get_last_error)(ArrowArrayStream*);
  void (*release)(ArrowArrayStream*);
  void* private_data;
};

/// The stream's producer failed.
class ArrowError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The batches of a stream whose columns are 64-bit integers, or text with 64-bit offsets. The next batch is made
/// on another thread while this one is read; that thread may need the GIL, so the reader must not hold it.
class ArrowBatches {
 public:
  explicit ArrowBatches(ArrowArrayStream& stream) : stream_(stream) { fetch_ahead(); }
  ArrowBatches(const ArrowBatches&) = delete;
  ArrowBatches& operator=(const ArrowBatches&) = delete;
  ~ArrowBatches() {
    if (status_.valid()) status_.wait();
    release(batch_);
    release(coming_);
  }

  /// Returns false at the end.
  bool next() {
    release(batch_);
    if (status_.get() != 0) {
      const char* reason = stream_.get_last_error(&stream_);
      throw ArrowError(reason != nullptr ? reason : "the rows could not be read");
    }
    std::swap(batch_, coming_);
    if (batch_.release != nullptr) fetch_ahead();
    return batch_.release != nullptr;
  }
  std::int64_t num_rows() const { return batch_.length; }

  Cell cell(std::size_t column, std::int64_t row, Cell::Type type) const {
    const ArrowArray& array = *batch_.children[column];
    const std::int64_t place = batch_.offset + array.offset + row;
    const auto* validity = static_cast<const std::uint8_t*>(array.buffers[0]);
    if (validity != nullptr && (validity[place / 8] >> (place % 8) & 1) == 0) return {};
    const auto* values = static_cast<const std::int64_t*>(array.buffers[1]) + place;
    if (type != Cell::Type::text) return {type, values[0], {}};
    return {type,
            0,
            {static_cast<const char*>(array.buffers[2]) + values[0], static_cast<std::size_t>(values[1] - values[0])}};
  }

 private:
  static void release(ArrowArray& batch) {
    if (batch.release != nullptr) batch.release(&batch);
    batch = {};
  }
  void fetch_ahead() {
    status_ = std::async([this] { return stream_.get_next(&stream_, &coming_); });
  }

  ArrowArrayStream& stream_;
  ArrowArray batch_{};
  ArrowArray coming_{};
  std::future<int> status_;
};

}  // namespace latecomer
