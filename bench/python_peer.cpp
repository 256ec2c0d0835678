// Peers whose makers publish them only for Python. They run in this process, so that they can be interleaved.
#include <pybind11/embed.h>
#include <pybind11/numpy.h>

#include "bench/contestant.h"
#include "generators/ops/algorithm.h"
#include "runtime/cpu.h"
#include "runtime/problem/text.h"

namespace tilesmith::bench {
namespace {

namespace py = pybind11;
using namespace conv;
using namespace py::literals;

py::module_ import(const std::string& module) {
  // It is never finalized, since contestants may outlive any owner.
  if (Py_IsInitialized() == 0) {
    py::initialize_interpreter(false);
    const py::module_ sys = py::module_::import("sys");
    sys.attr("dont_write_bytecode") = true;
    for (const char* folder : {TILESMITH_PEERS "/python", BINARY_DIR "/python", SOURCE_DIR "/bench/python"})
      sys.attr("path").attr("insert")(0, folder);
  }
  return py::module_::import(module.c_str());
}

py::object view(const void* data, const std::vector<int64_t>& shape) {
  return py::array_t<float>(shape, static_cast<const float*>(data), py::none());
}

py::object images(const Key& key, const void* data, int channels, int rows, int columns) {
  if (key[layout] == nchw) return view(data, {key[batch], key[channels], key[rows], key[columns]});
  return view(data, {key[batch], key[rows], key[columns], key[channels]}).attr("transpose")(0, 3, 1, 2);
}

}  // namespace

Peer tilesmith_python(const std::string& folder, bool is_bound) {
  return [=](const Job& job) -> std::vector<Contestant> {
    const auto address = [](const void* data) { return reinterpret_cast<uintptr_t>(data); };
    const py::object call = import("through_python").attr("call");
    return {
        {[run = call(folder, to_text(job.problem), job.threads, is_bound, "x"_a = address(job.x),
                     "y"_a = address(job.y), "out"_a = address(job.out), "residual"_a = address(job.residual),
                     "weights"_a = address(job.operands.weights.data()),
                     "bias"_a = address(job.operands.bias.data()))] { run(); }}};
  };
}

Peer python_peer(const std::string& module) {
  return [module](const Job& job) {
    const Key& key = job.problem.key;
    std::vector<Contestant> contestants;
    if (key[0] != conv::id || !has_only_bias(key)) return contestants;
    const py::module_ peer = import(module);
    const py::object layer = import("job").attr("Job")(
        "image"_a = images(key, job.x, c, given::h, given::w),
        "weights"_a = view(job.operands.weights.data(),
                           {key[filters], key[group_c], key[given::size_h], key[given::size_w]}),
        "bias"_a = view(job.operands.bias.data(), {key[filters]}),
        "out"_a = images(key, job.out, filters, given::out_h, given::out_w),
        "stride"_a = py::make_tuple(key[given::stride_h], key[given::stride_w]),
        "dilation"_a = py::make_tuple(key[given::dilation_h], key[given::dilation_w]),
        "pad"_a = py::make_tuple(key[given::pad_top], key[given::pad_left], key[given::pad_bottom],
                                 key[given::pad_right]),
        "groups"_a = key[groups], "keeps_own_layout"_a = key[layout] == nhwc, "threads"_a = job.threads,
        "lanes"_a = Machine{host_isa()}.lanes());
    for (const py::handle way : peer.attr("ways")(layer))
      contestants.push_back({[run = py::object(way.attr("run"))] { run(); },
                             [collect = py::object(way.attr("collect"))] { collect(); }});
    return contestants;
  };
}

}  // namespace tilesmith::bench
