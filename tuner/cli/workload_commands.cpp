// The commands that write workloads.
#include <iostream>

#include "runtime/error.h"
#include "tuner/cli/commands.h"
#include "tuner/record/record.h"
#include "tuner/system/foreground.h"

namespace tilesmith {

int import_command(const Options& options) {
  for (const std::string& source : options.workloads) {
    if (!is_model_file(source)) reject("{}: a model's name ends in .cfg (darknet) or .onnx", source);
  }
  std::vector<std::string> notes;
  std::cout << to_text(workload_of(options, notes));
  print_notes(notes, "# ", std::cout);
  return 0;
}

int record_command(const Options& options) try {
  if (options.command.empty()) reject("record needs a command: tilesmith record -o FILE -- COMMAND...");
  const int status = record({options.command, options.output.value_or(""), options.takes_darknet},
                            Compiler(Installation()), std::cerr);
  return end_as(status);
} catch (const CannotRun& error) {
  std::cerr << "tilesmith: " << error.what() << '\n';
  return error.status;
}

}  // namespace tilesmith
