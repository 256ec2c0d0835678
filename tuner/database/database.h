#pragma once

#include <cmath>
#include <functional>
#include <memory>
#include <set>

#include "tuner/database/records.h"
#include "tuner/system/files.h"

namespace SQLite {
class Database;
}

namespace tilesmith {

bool is_sqlite(const fs::path& file);

// One trial of a search.
struct Step {
  std::string run;
  double elapsed = 0;  // Since that run's search of the problem began.
  std::string algorithm;
  std::optional<double> speedup;  // Unless it failed.
};

// Every write is one transaction, committed before it returns. Many processes may share a file.
class Database {
 public:
  // `browse` reads, and checks only the winners for damage, so that it opens a large file at once. `scratch`
  // writes without waiting for the disk.
  enum class Access : uint8_t { browse, read, write, scratch };

  // Writing creates a missing file. A file that is not a sound Tilesmith database is refused, untouched.
  Database(const fs::path& file, Access access);
  ~Database();

  // What is recorded from now on belongs to this run.
  void begin_run(const Run& run);
  void record_trial(const Problem& problem, const Target& target, const MeasuredTrial& trial,
                    std::optional<double> elapsed = {});
  void record_roofline(const Problem& problem, const Target& target, const Roofline& roofline);
  // Records the finalists' race. The fastest becomes the winner, unless a standing one was not in it and it
  // `displaces` none; then this is false.
  bool record_final(const Problem& problem, const Target& target, const std::vector<MeasuredTrial>& finalists,
                    size_t fastest, bool displaces = false);

  // Takes in all of another database, or `only` these problems. Its winner replaces one that is stale or
  // generic, that it beat in a race new to this one, or that comes from a `superseded` run.
  void merge(const Database& source, const std::vector<Problem>& only = {},
             const std::set<std::string>& superseded = {});

  [[nodiscard]] std::vector<Target> targets() const;
  [[nodiscard]] std::vector<Problem> problems() const;
  // Each trial's ratio is the mean of its final races' or, without any, its search's, with the weights in that
  // cache. Without a `cache`, a trial comes once for each that it was timed in. It leaves out the races
  // in which the generic kernel took more than `most_generic_seconds`, and all of a run that had many such.
  [[nodiscard]] std::vector<MeasuredTrial> trials(const Problem& problem, const Target& target,
                                                  std::optional<Cache> cache,
                                                  double most_generic_seconds = HUGE_VAL) const;
  // The timed ones, by their least time in any race.
  [[nodiscard]] std::vector<Trial> by_least_time(const Problem& problem, const Target& target,
                                                 Cache cache) const;
  // In order.
  [[nodiscard]] std::vector<Step> steps(const Problem& problem, const Target& target) const;
  // The latest.
  [[nodiscard]] std::optional<Roofline> roofline(const Problem& problem, const Target& target) const;
  [[nodiscard]] std::optional<Winner> winner(const Problem& problem, const Target& target) const;
  [[nodiscard]] std::vector<Winner> winners(
      const std::function<bool(const Problem&, const Target&)>& is_wanted = {}) const;

 private:
  void write(const std::function<void()>& statements);
  void insert(const Problem& problem, const Target& target);
  std::string insert(const Problem& problem, const Target& target, const MeasuredTrial& measured,
                     const char* stage);

  std::unique_ptr<SQLite::Database> sqlite_;
  std::string run_;
};

}  // namespace tilesmith
