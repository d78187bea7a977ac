#include "models/study/store.hpp"

#include <sqlite3.h>

#include <filesystem>
#include <variant>

#include "sim/base/error.hpp"
#include "sim/base/files.hpp"
#include "sim/random/stream.hpp"

namespace latecomer {
namespace {

constexpr std::int64_t application_id = 0x4C415445;  // "LATE"
constexpr int patience_ms = 30'000;

// The points of a sweep share their fit and their layout, so each text is kept once.
constexpr const char* schema[] = {
    "CREATE TABLE texts (id INTEGER PRIMARY KEY, hash INTEGER NOT NULL, text TEXT NOT NULL)",
    "CREATE INDEX texts_by_hash ON texts (hash)",
    "CREATE TABLE runs (settings INTEGER NOT NULL REFERENCES texts, fit INTEGER NOT NULL REFERENCES texts, "
    "seed INTEGER NOT NULL, results_version TEXT NOT NULL, replication INTEGER NOT NULL, "
    "layout INTEGER NOT NULL REFERENCES texts, figures TEXT NOT NULL, notes TEXT NOT NULL, "
    "PRIMARY KEY (settings, fit, seed, results_version, replication))"};

}  // namespace

class SweepStore::Database {
 public:
  using Value = std::variant<std::int64_t, std::string_view>;
  using Rows = std::vector<std::vector<std::string>>;

  explicit Database(std::string path) : path_(std::move(path)) {
    sqlite3* opened = nullptr;
    // An absolute path cannot be mistaken for one of SQLite's special names.
    const int status = sqlite3_open(std::filesystem::absolute(path_).c_str(), &opened);
    connection_.reset(opened);
    if (status != SQLITE_OK) fail();
    sqlite3_busy_timeout(opened, patience_ms);
  }

  Rows query(const std::string& sql, std::initializer_list<Value> values = {}) {
    Statement& statement = statements_[sql];
    if (!statement) {
      sqlite3_stmt* prepared = nullptr;
      if (sqlite3_prepare_v2(connection_.get(), sql.c_str(), -1, &prepared, nullptr) != SQLITE_OK) fail();
      statement.reset(prepared);
    }
    sqlite3_stmt* const raw = statement.get();
    int place = 0;
    for (const Value& value : values) {
      const auto* words = std::get_if<std::string_view>(&value);
      words != nullptr ? sqlite3_bind_text64(raw, ++place, words->data(), words->size(), SQLITE_STATIC, SQLITE_UTF8)
                       : sqlite3_bind_int64(raw, ++place, std::get<std::int64_t>(value));
    }
    Rows rows;
    while (sqlite3_step(raw) == SQLITE_ROW) {
      std::vector<std::string>& row = rows.emplace_back();
      for (int column = 0; column < sqlite3_column_count(raw); ++column) {
        const unsigned char* cell = sqlite3_column_text(raw, column);
        row.emplace_back(cell == nullptr ? "" : reinterpret_cast<const char*>(cell));
      }
    }
    if (sqlite3_reset(raw) != SQLITE_OK) fail();
    return rows;
  }

  /// The first cell, or 0 if there is none.
  std::int64_t number(const std::string& sql, std::initializer_list<Value> values = {}) {
    const Rows rows = query(sql, values);
    return rows.empty() ? 0 : std::strtoll(rows[0][0].c_str(), nullptr, 10);
  }

  bool is_writing() const { return sqlite3_get_autocommit(connection_.get()) == 0; }
  void begin_writing() {
    if (!is_writing()) query("BEGIN IMMEDIATE");
  }

 private:
  struct Closer {
    void operator()(sqlite3* connection) const { sqlite3_close_v2(connection); }
    void operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }
  };
  using Statement = std::unique_ptr<sqlite3_stmt, Closer>;

  [[noreturn]] void fail() {
    const int status = sqlite3_errcode(connection_.get());
    const std::string cause = sqlite3_errmsg(connection_.get());
    sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    if (status == SQLITE_NOTADB) refuse("{} is not a latecomer store; choose another name", path_);
    if (status == SQLITE_FULL || status == SQLITE_IOERR) {
      refuse("cannot write to the store {}: {}. The runs already in it are safe: make room on the disk, and run again",
             path_, cause);
    }
    refuse("cannot use the store {}: {}", path_, cause);
  }

  std::string path_;
  std::unique_ptr<sqlite3, Closer> connection_;
  std::map<std::string, Statement> statements_;
};

SweepStore::SweepStore(const std::string& path) {
  check_output(path, {});
  database_ = std::make_unique<Database>(path);
  const auto is_blank = [&] { return database_->number("SELECT count(*) FROM sqlite_master") == 0; };
  if (is_blank()) database_->begin_writing();
  // Asked again under the lock, since another process may be creating it too.
  if (is_blank()) {
    for (const char* statement : schema) database_->query(statement);
    database_->query(text("PRAGMA application_id = {}", application_id));
    database_->query(text("PRAGMA user_version = {}", format));
  }
  commit();
  if (database_->number("PRAGMA application_id") != application_id)
    refuse("{} is another program's database, not a latecomer store; choose another name", path);
  if (const std::int64_t found = database_->number("PRAGMA user_version"); found != format)
    refuse("the store {} has format {}, and this release reads format {}; upgrade latecomer", path, found, format);
}

SweepStore::~SweepStore() = default;

std::int64_t SweepStore::id_of(std::string_view words) {
  const auto hash = static_cast<std::int64_t>(Stream(0).branch(words).at(0));
  const auto look_up = [&] {
    return database_->number("SELECT id FROM texts WHERE hash = ? AND text = ?", {hash, words});
  };
  if (const std::int64_t id = look_up()) return id;
  database_->begin_writing();
  if (look_up() == 0) database_->query("INSERT INTO texts (hash, text) VALUES (?, ?)", {hash, words});
  return look_up();
}

SweepStore::Key SweepStore::key_of(const Scenario& scenario) {
  std::string document = scenario.to_toml();
  // The seed has its own column, so that it does not matter whether or how it was written.
  if (const std::size_t seed = document.find("\nseed = "); seed < document.find("\n["))
    document.erase(seed, document.find('\n', seed + 1) - seed);
  // Nor do values that have no effect.
  for (const char* start : {"\nunused.", "\nset_in_order = "}) {
    for (std::size_t line = 0; (line = document.find(start, line)) != std::string::npos;)
      document.erase(line, document.find('\n', line + 1) - line);
  }
  const std::size_t fit = std::min(document.find("\n[fit]\n"), document.size());
  const std::string_view whole = document;
  return {id_of(whole.substr(0, fit)), id_of(whole.substr(fit)), static_cast<std::int64_t>(scenario.seed())};
}

std::map<std::size_t, PackedRun> SweepStore::find(const Key& key, std::size_t first, std::size_t end) {
  std::map<std::size_t, PackedRun> runs;
  for (std::vector<std::string>& row : database_->query(
           "SELECT replication, text, figures, notes FROM runs JOIN texts ON id = layout WHERE settings = ? AND "
           "fit = ? AND seed = ? AND results_version = ? AND replication >= ? AND replication < ?",
           {key.settings, key.fit, key.seed, results_version(), static_cast<std::int64_t>(first),
            static_cast<std::int64_t>(end)})) {
    runs[std::stoull(row[0])] = {std::move(row[1]), unpack_numbers(row[2]), std::move(row[3])};
  }
  return runs;
}

void SweepStore::add(const Key& key, std::size_t replication, const PackedRun& run) {
  database_->begin_writing();
  database_->query("INSERT OR IGNORE INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                   {key.settings, key.fit, key.seed, results_version(), static_cast<std::int64_t>(replication),
                    id_of(run.layout), pack_numbers(run.figures), run.notes});
}

void SweepStore::commit() {
  if (database_->is_writing()) database_->query("COMMIT");
}

}  // namespace latecomer
