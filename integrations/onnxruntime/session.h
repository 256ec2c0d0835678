// What all the layers of one ONNX Runtime session share.
#pragma once

#include <onnxruntime_cxx_api.h>

#include <fstream>
#include <mutex>
#include <vector>

#include "runtime/include/tilesmith.hpp"

namespace tilesmith::onnx {

class Session {
 public:
  // Throws std::invalid_argument if an option is bad.
  explicit Session(const Ort::ConstSessionOptions& options);

  // A context whose parallel work runs on the session's threads, for as long as one node runs.
  class Lease {
   public:
    Lease(Session& session, OrtKernelContext* kernel);
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease();

    [[nodiscard]] const ts::Context& context() const { return context_; }

   private:
    Session& session_;
    ts::Context context_;
  };

  // For describing problems while the session is created.
  [[nodiscard]] const ts::Context& context() const { return context_; }
  [[nodiscard]] const std::string& accuracy() const { return accuracy_; }

  // These add to the file that `tilesmith import` reads, if there is one.
  void note_calls(const std::string& layer, const std::string& problem, size_t count);
  void note_left_out(const std::string& kind, const std::string& reason);

 private:
  ts::Context take_context(OrtKernelContext* kernel);
  void note(std::initializer_list<std::string_view> fields);

  ts::Context context_{1};
  std::string accuracy_ = "standard";
  std::mutex mutex_;
  int threads_ = 0;  // Zero until they are counted.
  std::vector<ts::Context> idle_;
  std::ofstream journal_;
};

}  // namespace tilesmith::onnx
