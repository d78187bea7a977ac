#pragma once

#include <cstdint>
#include <cstdlib>
#include <new>
#include <type_traits>
#include <utility>
#include <vector>

namespace latecomer {

using Id = std::uint32_t;
inline constexpr Id no_id = 0xFFFFFFFF;

/// Plain records addressed by small numbers, which are reused. `add` may move the records, so hold ids across it.
/// It grows by realloc, which remaps pages: a vector would need twice the memory while it copied a large backlog.
template <class Record>
class Pool {
  static_assert(std::is_trivially_copyable_v<Record> && sizeof(Record) >= sizeof(Id));

 public:
  Pool() = default;
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() { std::free(places_); }

  /// The new record's content is unspecified.
  Id add() {
    if (free_ == no_id) [[unlikely]] {
      if (extent_ == capacity_) grow();
      return extent_++;
    }
    const Id id = free_;
    free_ = places_[id].next_free;
    return id;
  }

  /// Overwrites the record's first four bytes, and leaves the rest as they are.
  void remove(Id id) {
    places_[id].next_free = free_;
    free_ = id;
  }

  Record& operator[](Id id) { return places_[id].record; }
  const Record& operator[](Id id) const { return places_[id].record; }
  /// One more than the largest id given out.
  Id extent() const { return extent_; }
  std::size_t bytes() const { return extent_ * sizeof(Record); }

 private:
  union Place {
    Record record;
    Id next_free;
  };

  [[gnu::noinline]] void grow() {
    const std::size_t capacity = std::size_t{capacity_} + capacity_ / 2 + 32;
    void* grown = capacity < no_id ? std::realloc(static_cast<void*>(places_), capacity * sizeof(Place)) : nullptr;
    if (grown == nullptr) throw std::bad_alloc();
    places_ = static_cast<Place*>(grown);
    capacity_ = static_cast<Id>(capacity);
  }

  Place* places_ = nullptr;
  Id free_ = no_id;
  Id extent_ = 0;
  Id capacity_ = 0;
};

/// A first in, first out queue that allocates nothing until it is used.
template <class Item>
class Ring {
 public:
  bool empty() const { return head_ == tail_; }
  std::uint32_t size() const { return tail_ - head_; }
  Item& operator[](std::uint32_t index) { return items_[(head_ + index) & (capacity_ - 1)]; }
  const Item& operator[](std::uint32_t index) const { return items_[(head_ + index) & (capacity_ - 1)]; }
  Item& front() { return (*this)[0]; }
  Item& back() { return (*this)[size() - 1]; }

  void push(Item item) {
    if (size() == capacity_) [[unlikely]]
      grow();
    items_[tail_++ & (capacity_ - 1)] = std::move(item);
  }
  Item pop() { return std::move(items_[head_++ & (capacity_ - 1)]); }

 private:
  [[gnu::noinline]] void grow() {
    std::vector<Item> grown(capacity_ == 0 ? 4 : std::size_t{capacity_} * 2);
    for (std::uint32_t index = 0; index < capacity_; ++index) grown[index] = std::move((*this)[index]);
    head_ = 0;
    tail_ = capacity_;
    items_ = std::move(grown);
    capacity_ = static_cast<std::uint32_t>(items_.size());
  }

  std::vector<Item> items_;
  std::uint32_t head_ = 0;
  std::uint32_t tail_ = 0;
  std::uint32_t capacity_ = 0;
};

/// A value for each small number (a key, a source, an id), which grows to fit. Growth moves the values.
template <class Value>
class DenseMap {
 public:
  explicit DenseMap(Value initial = {}) : initial_(std::move(initial)) {}

  Value& operator[](std::size_t index) {
    if (index >= size_) [[unlikely]]
      grow(index);
    return values_[index];
  }
  const std::vector<Value>& values() const { return values_; }

 private:
  [[gnu::noinline]] void grow(std::size_t index) {
    values_.resize(index + 1, initial_);
    size_ = values_.size();
  }

  std::size_t size_ = 0;
  std::vector<Value> values_;
  Value initial_;
};

}  // namespace latecomer
