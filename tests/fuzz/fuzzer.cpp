// libFuzzer's way into the parser that PARSER names. scripts/fuzz builds it.
#include "tests/fuzz/parsers.h"

// NOLINTNEXTLINE(misc-use-internal-linkage)
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, size_t size) {
  static const tilesmith::TemporaryFolder folder("/dev/shm");
  tilesmith::try_parser(std::getenv("PARSER"), {bytes, size}, folder.path());
  return 0;
}
