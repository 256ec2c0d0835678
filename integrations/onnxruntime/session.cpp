#include "integrations/onnxruntime/session.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <condition_variable>
#include <set>
#include <thread>

namespace tilesmith::onnx {
namespace {

// ONNX Runtime puts this before the name of each of a provider's options.
constexpr std::string_view option_prefix = "ep.tilesmithexecutionprovider.";

template <typename Task>
void on_session_threads(OrtKernelContext* kernel, size_t count, Task task) {
  Ort::KernelContext(kernel).ParallelFor([](void* own, size_t index) { (*static_cast<Task*>(own))(index); },
                                         count, 0, &task);
}

void run_tasks(void* kernel, int count, void (*task)(void*, int), void* closure) {
  on_session_threads(static_cast<OrtKernelContext*>(kernel), count,
                     [=](size_t index) { task(closure, static_cast<int>(index)); });
}

// ONNX Runtime does not say how many it has. So each thread that takes a task holds it until no more arrive.
int count_threads(OrtKernelContext* kernel) {
  constexpr auto patience = std::chrono::milliseconds(5);
  const size_t most = std::max(std::thread::hardware_concurrency(), 1U);
  std::mutex mutex;
  std::condition_variable arrival;
  std::set<std::thread::id> seen;
  on_session_threads(kernel, most, [&](size_t /*index*/) {
    std::unique_lock lock(mutex);
    if (!seen.insert(std::this_thread::get_id()).second) return;
    arrival.notify_all();
    for (size_t count = 0; count != seen.size() && seen.size() < most;) {
      count = seen.size();
      arrival.wait_for(lock, patience, [&] { return seen.size() != count; });
    }
  });
  return static_cast<int>(seen.size());
}

int parse_threads(std::string_view text) {
  int threads = -1;
  if (std::from_chars(text.begin(), text.end(), threads).ptr != text.end() || threads < 0)
    throw std::invalid_argument(fmt::format("Tilesmith's threads must be a whole number, not {:?}", text));
  return threads;
}

}  // namespace

Session::Session(const Ort::ConstSessionOptions& options) {
  OrtKeyValuePairs* entries = nullptr;
  Ort::ThrowOnError(Ort::GetApi().GetSessionOptionsConfigEntries(options, &entries));
  for (const auto& [key, value] : Ort::KeyValuePairs(entries).GetKeyValuePairs()) {
    if (!key.starts_with(option_prefix)) continue;
    const std::string name = key.substr(option_prefix.size());
    if (name == "accuracy") {
      accuracy_ = value;
    } else if (name == "threads") {
      threads_ = parse_threads(value);
    } else if (name == "journal") {
      journal_.open(value, std::ios::app);
      if (!journal_) throw std::invalid_argument(fmt::format("Tilesmith cannot write {:?}", value));
    } else {
      throw std::invalid_argument(
          fmt::format("Tilesmith has no option {:?}; it has accuracy and threads", name));
    }
  }
  // The library knows which values it takes.
  try {
    context_.check(ts_context_set_threads(context_.get(), threads_));
    ts_operands unused;
    context_.check(ts_describe(context_.get(), fmt::format("gemm m=1 n=1 k=1 accuracy={:?}", accuracy_).c_str(),
                               0, &unused));
  } catch (const ts::Error& error) {
    throw std::invalid_argument(fmt::format("Tilesmith's {}", error.what()));
  }
}

ts::Context Session::take_context(OrtKernelContext* kernel) {
  const std::scoped_lock lock(mutex_);
  if (threads_ == 0) threads_ = count_threads(kernel);
  if (idle_.empty()) return ts::Context(threads_);
  ts::Context context = std::move(idle_.back());
  idle_.pop_back();
  return context;
}

Session::Lease::Lease(Session& session, OrtKernelContext* kernel)
    : session_(session), context_(session.take_context(kernel)) {
  context_.check(ts_context_set_thread_pool(context_.get(), run_tasks, kernel));
}

Session::Lease::~Lease() {
  const std::scoped_lock lock(session_.mutex_);
  session_.idle_.push_back(std::move(context_));
}

// A name may hold any other character, so each field ends in a zero.
void Session::note(std::initializer_list<std::string_view> fields) {
  const std::scoped_lock lock(mutex_);
  for (const std::string_view field : fields) journal_ << field << '\0';
  journal_.flush();
}

void Session::note_calls(const std::string& layer, const std::string& problem, size_t count) {
  if (journal_.is_open()) note({layer, problem, std::to_string(count)});
}

void Session::note_left_out(const std::string& kind, const std::string& reason) {
  if (journal_.is_open()) note({kind, reason, "0"});
}

}  // namespace tilesmith::onnx
