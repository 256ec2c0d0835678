#pragma once

#include <memory>

#include "tuner/database/records.h"
#include "tuner/system/files.h"

namespace SQLite {
class Database;
}

namespace tilesmith {

// Every write is one transaction, committed before it returns. Many processes may share a file.
class Database {
 public:
  // `scratch` writes without waiting for the disk.
  enum class Access : uint8_t { read, write, scratch };

  // Writing creates a missing file. A file that is not a sound Tilesmith database is refused, untouched.
  Database(const fs::path& file, Access access);
  ~Database();

  // What is recorded from now on belongs to this run.
  void begin_run(const Run& run);
  void record_trial(const Problem& problem, const Target& target, const MeasuredTrial& trial);
  // Records the finalists' race. The fastest becomes the winner, unless a standing one was not in it and it
  // `displaces` none; then this is false.
  bool record_final(const Problem& problem, const Target& target, const std::vector<MeasuredTrial>& finalists,
                    size_t fastest, bool displaces = false);

  // Takes in all of another database. Its winner replaces one that is stale, or that it beat in a race new to
  // this one.
  void merge(const Database& source);

  [[nodiscard]] std::vector<Target> targets() const;
  // Each trial's ratio is the mean of its final races' or, without any, its search's, with the weights in that
  // cache.
  [[nodiscard]] std::vector<MeasuredTrial> trials(const Problem& problem, const Target& target,
                                                  Cache cache) const;
  [[nodiscard]] std::optional<Winner> winner(const Problem& problem, const Target& target) const;
  [[nodiscard]] std::vector<Winner> winners() const;

 private:
  std::string insert(const Problem& problem, const Target& target, const MeasuredTrial& measured,
                     const char* stage);

  std::unique_ptr<SQLite::Database> sqlite_;
  std::string run_;
};

}  // namespace tilesmith
