// Runs the manual's examples as they are printed, on small stand-ins for the files that they name.
#include "tests/support.h"

namespace tilesmith {
namespace {

const std::string layer = "conv c=64 h=56 w=56 filters=64 size=3 pad=1";

// The page's block of code that holds `words`.
std::string example(const std::string& page, const std::string& words) {
  const std::string text = read_file(fs::path(SOURCE_DIR) / page);
  for (size_t fence = text.find("\n```"); fence != std::string::npos;) {
    const size_t start = text.find('\n', fence + 1) + 1;
    const size_t end = text.find("\n```", start);
    std::string block = text.substr(start, end + 1 - start);
    if (block.find(words) != std::string::npos) return block;
    fence = text.find("\n```", end + 1);
  }
  throw std::runtime_error(fmt::format("{} has no example with {:?}", page, words));
}

class Manual : public InFolder {
 protected:
  Manual() {
    // The program, but with the least budget in place of any other.
    fs::create_directory(path("scripts"));
    write_file(path("scripts/tilesmith"), R"sh(#!/bin/bash
      for word; do shift; [[ $word == --budget || ${last:-} == --budget ]] || set -- "$@" "$word"; last=$word; done
      [[ $1 != tune ]] || set -- "$@" --budget 0.1
      exec ')sh" BINARY_DIR R"sh(/bin/tilesmith' "$@")sh");
    succeeds(fmt::format(
        R"sh(chmod +x scripts/tilesmith; mkdir examples; ln -s '{}/examples/app' examples/; cp examples/app/main.c app.c
      echo '{}' >examples/resnet18.txt; echo 'gemm m=9 n=8 k=7' >examples/resnet50.txt)sh",
        SOURCE_DIR, layer));
  }

  // NOLINTNEXTLINE(modernize-use-nodiscard)
  std::string run(const std::string& script) const {
    return succeeds("PATH=$PWD/scripts:/usr/bin:$PATH\n" + script);
  }

  // Runs C or C++ statements with a context, a plan and operands in scope. Gives the trace of their calls.
  [[nodiscard]] std::string trace_of(const std::string& statements,
                                     const std::string& file = "example.c") const {
    write_file(path(file), fmt::format(R"c(#include <stdio.h>
      #include <stdlib.h>
      #include <tilesmith.h{}>
      float weights[1 << 20], bias[64], image[1 << 20], tokens[1 << 20], result[1 << 20], a[1 << 18], b[64], c[64], inverses[1 << 18];
      int m = 2, n = 3, k = 4, token_count = 5;
      void *pool, *stream;
      ts_context* context;
      ts_plan* plan;
      void run_tasks(void* pool, int count, void (*task)(void*, int), void* closure) {{
        for (int i = 0; i < count; ++i) task(closure, i);
      }}
      int main() {{
        ts_context_create(&context);
        ts_plan_create(context, "gemm m=300 n=300 k=300", NULL, NULL, &plan);
        {{ {} }}
      }})c",
                                       file.ends_with(".cpp") ? "pp" : "", statements));
    return succeeds(fmt::format(R"sh(library='{}/tests/generic'
      cc -Werror {} -I"$library/include" -L"$library/lib" -ltilesmith -lstdc++ -o example
      LD_LIBRARY_PATH=$library/lib TILESMITH_LOG=trace ./example 2>&1)sh",
                                BINARY_DIR, file));
  }

  void write_numpy_program() const {
    write_file(path("train.py"), "import numpy\na = numpy.ones((40, 40))\nprint((a @ a.copy()).sum())\n");
    succeeds(R"sh(printf '#!/bin/sh\nexec /usr/bin/python3 train.py\n' >program; chmod +x program)sh");
  }

  void write_models() const {
    write_file(path("yolov4.cfg"),
               "[net]\nwidth=9\nheight=9\nchannels=3\n[convolutional]\nfilters=8\nsize=1\n");
    write_file(path("model.py"), R"(import sys, onnx.parser
onnx.save(onnx.parser.parse_model(f"""<ir_version: 9, opset_import: ["": 20]>
model (float[{sys.argv[1]}, 2] x) => (float[] y) <float[2, 2] w = {{1, 2, 3, 4}}> {{ y = MatMul (x, w) }}"""), "model.onnx"))");
  }
};

TEST_F(Manual, TheReadmeTunesLinksAndReports) {
  EXPECT_THAT(run(example("README.md", "resnet18.txt")), HasSubstr("conv: 3.000, by "));
  EXPECT_THAT(read_file(path("resnet18.html")), HasSubstr("<svg"));
  write_file(path("query.sql"), example("docs/database.md", "SELECT"));
  EXPECT_THAT(run("sqlite3 tilesmith.db <query.sql"), HasSubstr(layer));
  run(example("docs/schedules.md", "export"));
  EXPECT_THAT(read_file(path("tuned/share/tilesmith/contents.json")), HasSubstr(layer));
}

TEST_F(Manual, TheReadmeSpeedsUpAProgramAndTunesAModel) {
  write_numpy_program();
  write_models();
  const std::string out = run("'" PYTHON_PROGRAM "' model.py 5\n" + example("README.md", "record") +
                              example("README.md", "model.onnx") + "tilesmith query");
  EXPECT_THAT(out, testing::ContainsRegex("64000.0\n.*64000.0\n.*gemm m=5 n=2 k=2"));
}

TEST_F(Manual, AnOnnxModelIsTunedAndRunFromPythonAndCxx) {
  write_models();
  EXPECT_THAT(run("'" PYTHON_PROGRAM "' model.py 1\n" + example("docs/onnx.md", "tilesmith bench")),
              HasSubstr("with Tilesmith"));
  for (const char* words : {"tilesmith.onnxruntime.session", "add_provider_for_devices"}) {
    write_file(path("example.py"),
               example("docs/onnx.md", words) + "print(*session.run(None, {'x': [[1, 10]]}))");
    EXPECT_THAT(
        run("TILESMITH_LOG=trace PYTHONPATH='" BINARY_DIR "/python' '" PYTHON_PROGRAM "' -B example.py 2>&1"),
        testing::AllOf(HasSubstr("ts_plan_run: gemm m=1 n=2 k=2"), HasSubstr("[[31. 42.]]")));
  }
  write_file(path("example.cpp"), fmt::format(R"c(#include <onnxruntime_cxx_api.h>
    #include <filesystem>
    int main() {{
      {}
      float x[] = {{1, 10}};
      const int64_t shape[] = {{1, 2}};
      const char *input = "x", *output = "y";
      const auto tensor = Ort::Value::CreateTensor(Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault), x, 2, shape, 2);
      return session.Run(Ort::RunOptions(), &input, &tensor, 1, &output, 1)[0].GetTensorData<float>()[1] != 42;
    }})c",
                                              example("docs/onnx.md", "Ort::Env")));
  EXPECT_THAT(run("ln -s \"$('" PYTHON_PROGRAM
                  "' -c 'import onnxruntime; print(*onnxruntime.__path__)')\"/capi/libonnxruntime.so.* "
                  "libonnxruntime.so.1\n"
                  "c++ -std=c++20 -I'" ONNXRUNTIME_INCLUDE_DIR "' example.cpp libonnxruntime.so.1 -o example\n"
                  "LD_LIBRARY_PATH=. TILESMITH_LOG=trace ./example 2>&1"),
              HasSubstr("ts_plan_run: gemm m=1 n=2 k=2"));
}

TEST_F(Manual, ALinkedProgramLogsItsCalls) {
  run(example("docs/getting-in.md", "cc app.c") + "rm calls.txt\n" + example("docs/logging.md", "=trace"));
  EXPECT_THAT(read_file(path("replay.sh")), HasSubstr(layer));
  EXPECT_THAT(read_file(path("calls.txt")), HasSubstr("# tuned"));
}

TEST_F(Manual, AProgramIsRecordedAndModelsAreImported) {
  write_numpy_program();
  write_models();
  EXPECT_THAT(run(example("docs/getting-in.md", "record")), testing::EndsWith("64000.0\n"));
  EXPECT_THAT(run("'" PYTHON_PROGRAM "' model.py 'batch_size, sequence_length'\n" +
                  example("docs/getting-in.md", "import")),
              testing::ContainsRegex("gemm m=128 n=2 k=2.*conv c=3 h=9"));
}

TEST_F(Manual, ShardsAreMerged) {
  EXPECT_THAT(run("I=0\n" + example("docs/cluster.md", "--shard") + "tilesmith query"),
              HasSubstr("gemm m=9 n=8 k=7"));
}

TEST_F(Manual, TheExamplesInCAndCxxRun) {
  const auto of_api = [](const char* words) { return example("docs/c-api.md", words); };
  EXPECT_THAT(trace_of(of_api("ts_plan_destroy")), testing::StartsWith("ts_plan_run: " + layer));
  EXPECT_THAT(trace_of(of_api("token_count")), testing::StartsWith("ts_plan_run: gemm m=5 n=768"));
  EXPECT_THAT(trace_of(of_api("ts_weights_create") +
                       "return ts_plan_run(context, plan, &(ts_args){.x = image, .out = result});"),
              testing::StartsWith("ts_plan_run: conv c=64 h=40"));
  EXPECT_THAT(trace_of(of_api("ts::Plan"), "example.cpp"),
              HasSubstr("ts_sgemm: gemm m=2 n=3 k=4 on 4 threads"));
  EXPECT_THAT(
      trace_of(of_api("thread_pool") + of_api("workspace_query") +
               "return ts_plan_run(context, plan, &(ts_args){.x = image, .y = tokens, .out = result});"),
      HasSubstr("ts_plan_run: gemm m=300"));
  EXPECT_THAT(trace_of(example("docs/trtri.md", "TS_SINGULAR") + "return status != TS_SINGULAR;"),
              HasSubstr("trtri n=16 batch=1024"));
}

TEST_F(Manual, TheExampleInPythonRuns) {
  write_file(path("example.py"), example("docs/python.md", "assert"));
  run(example("docs/python.md", "tilesmith build") + "PYTHONPATH='" BINARY_DIR "/python' '" PYTHON_PROGRAM
                                                     "' -B example.py");
}

}  // namespace
}  // namespace tilesmith
