#include "tuner/cluster/campaign.h"

#include <fstream>
#include <iterator>
#include <map>
#include <thread>

#include "generators/halide/content_name.h"
#include "runtime/error.h"
#include "tuner/cluster/shard.h"
#include "tuner/cluster/slurm.h"
#include "tuner/database/database.h"
#include "tuner/database/schedule_file.h"
#include "tuner/system/interrupt.h"
#include "tuner/workload/budget.h"

namespace tilesmith {
namespace {

class Shards {
 public:
  Shards(const Campaign& campaign, std::ostream& log)
      : campaign_(campaign),
        log_(log),
        database_(campaign.database, Database::Access::write),
        folder_(fs::canonical(campaign.database).string() + ".slurm/" +
                content_name(fmt::format("{}|{}|{}", to_text(campaign.workload), campaign.shards,
                                         fmt::join(campaign.tune_arguments, " ")))),
        jobs_("tilesmith-" + content_name(folder_.string()), folder_ / "cluster") {
    check_output_folder(folder_);
    fs::create_directories(folder_);
    lock_ = open_file(folder_ / "lock", "we");
    if (!try_lock(lock_)) reject("the same command is still running, in {}", folder_.string());
    for (size_t i = 0; i < campaign.shards; ++i) shown_[i] = read_file(file(i, "log")).size();
  }

  void start(const Installation& installation) {
    if (!jobs_.state().empty()) {
      log_ << "Following the shards that this command started before.\n";
      return;
    }
    const std::vector<size_t> tasks = unfinished();
    if (tasks.empty()) return;
    std::vector<Winner> precedents = database_.winners();
    std::ranges::copy(campaign_.claims, std::back_inserter(precedents));
    write_file(folder_ / "schedules.txt", to_schedule_file(precedents));
    write_file(folder_ / "workload.txt", to_text(campaign_.workload));
    write_file(folder_ / "job.sh", script(installation));
    double budget = 0;
    for (const size_t i : tasks) {
      const Workload own = shard_of(campaign_.workload, {i, campaign_.shards});
      budget = std::max(budget, campaign_.budget.value_or(default_budget(own)));
      seed(i, own);
    }
    const std::string id =
        jobs_.submit(folder_ / "job.sh", tasks, 1.2 * budget + 300, campaign_.sbatch_options);
    log_ << fmt::format("Submitted {} of {} shard(s) as job {}. Their files are in {}\n", tasks.size(),
                        campaign_.shards, id, folder_.string());
  }

  // Until no shard is left in the queue. It asks ever less often, to spare the controller.
  void follow() {
    std::string shown_state;
    for (int tick = 0, next_question = 0;; ++tick) {
      if (tick == next_question) {
        const std::string state = jobs_.state();
        if (state.empty()) break;
        if (std::exchange(shown_state, state) != state) log_ << fmt::format("Shards: {}\n", state);
        next_question += std::clamp(tick / 10, 5, 100);
      }
      throw_if_interrupted();
      if (tick % static_cast<int>(1 + campaign_.shards / 8) == 0) show_logs();
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
    show_logs();
  }

  void cancel() {
    log_ << "Cancelling the shards.\n";
    jobs_.cancel();
    follow();
  }

  std::set<Target> merge() {
    std::set<Target> targets;
    for (size_t i = 0; i < campaign_.shards; ++i) {
      if (!fs::exists(file(i, "db"))) continue;
      const Database shard(file(i, "db"), Database::Access::write);
      std::ifstream runs(file(i, "seeded"));
      const std::set<std::string> seeded{std::istream_iterator<std::string>(runs), {}};
      database_.merge(shard, {}, seeded);
      for (const Winner& winner : shard.winners()) {
        if (!seeded.contains(winner.run)) targets.insert(winner.target);
      }
    }
    if (std::ranges::count_if(targets, [](const Target& target) { return target.isa != Isa::cuda; }) > 1)
      log_ << "Warning: the nodes differ, so each kind has winners for only some problems. Choose one kind "
              "with --sbatch.\n";
    return targets;
  }

  // Removes the folder, or says why it stays.
  [[nodiscard]] std::string finish() {
    const std::vector<size_t> failed = unfinished();
    if (failed.empty()) {
      lock_.reset();  // On NFS, an open file would keep its folder.
      fs::remove_all(folder_);
      std::error_code unless_others_use_it;
      fs::remove(folder_.parent_path(), unless_others_use_it);
      return "";
    }
    return fmt::format(
        "shard(s) {} did not finish{}. What they found is merged; run the same command again for the rest",
        fmt::join(failed, ", "),
        fs::exists(file(failed[0], "log")) ? ""
                                           : ", or were never started: the nodes must see " + folder_.string());
  }

 private:
  [[nodiscard]] fs::path file(size_t shard, const char* kind) const {
    return folder_ / fmt::format("{}.{}", shard, kind);
  }

  [[nodiscard]] std::vector<size_t> unfinished() const {
    std::vector<size_t> shards;
    for (size_t i = 0; i < campaign_.shards; ++i) {
      if (!fs::exists(file(i, "done"))) shards.push_back(i);
    }
    return shards;
  }

  [[nodiscard]] std::string script(const Installation& installation) const {
    std::string arguments;
    for (const std::string& argument : campaign_.tune_arguments) arguments += ' ' + quoted_for_shell(argument);
    return fmt::format(R"(#!/bin/sh
cd {} || exit
i=$SLURM_ARRAY_TASK_ID
{} tune workload.txt --shard "$i/{}" --db "$i.db" --checkpoint "$i.finished" --schedules schedules.txt{} >/dev/null 2>>"$i.log" &&
  touch "$i.done"
)",
                       quoted_for_shell(folder_.string()), quoted_for_shell(installation.program().string()),
                       campaign_.shards, arguments);
  }

  // With the trials that it should not repeat, and the winners that it must beat, whose runs it notes.
  void seed(size_t shard, const Workload& own) const {
    if (fs::exists(file(shard, "seeded"))) return;
    std::vector<Problem> problems;
    for (const WorkloadEntry& entry : own)
      std::ranges::copy(pieces_of(entry.problem), std::back_inserter(problems));
    Database seeded(file(shard, "db"), Database::Access::write);
    seeded.merge(database_, problems);
    std::string runs;
    for (const Winner& winner : seeded.winners()) runs += winner.run + '\n';
    write_file(file(shard, "seeded"), runs);
  }

  void show_logs() {
    for (auto& [shard, bytes] : shown_) {
      std::ifstream lines(file(shard, "log"));
      lines.seekg(static_cast<std::streamoff>(bytes));
      for (std::string line; std::getline(lines, line) && !lines.eof(); bytes += line.size() + 1)
        log_ << fmt::format("shard {}: {}\n", shard, line);
    }
  }

  const Campaign& campaign_;
  std::ostream& log_;
  Database database_;
  fs::path folder_;
  JobArray jobs_;
  File lock_{nullptr, std::fclose};
  std::map<size_t, size_t> shown_;  // The bytes of each shard's log.
};

}  // namespace

std::pair<std::set<Target>, std::string> run_campaign(const Campaign& campaign,
                                                      const Installation& installation, std::ostream& log) {
  Shards shards(campaign, log);
  try {
    shards.start(installation);
    shards.follow();
  } catch (const Interrupted&) {
    is_interrupted = false;
    shards.cancel();
  }
  std::set<Target> targets = shards.merge();
  return {std::move(targets), shards.finish()};
}

}  // namespace tilesmith
