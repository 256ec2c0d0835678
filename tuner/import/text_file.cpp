#include "tuner/import/text_file.h"

#include <unicode/uchar.h>
#include <unicode/ucnv.h>
#include <unicode/unistr.h>

#include <array>
#include <cstring>
#include <fstream>

#include "runtime/error.h"

namespace tilesmith {
namespace {

constexpr size_t max_text_bytes = size_t{64} << 20;

std::string read_bytes(const fs::path& file) {
  std::ifstream stream(file, std::ios::binary);
  std::string bytes;
  std::array<char, 65536> block{};
  while (stream.read(block.data(), block.size()).gcount() > 0) {
    bytes.append(block.data(), stream.gcount());
    if (bytes.size() > max_text_bytes)
      reject("{}: a text file may be {} MiB at most", file.string(), max_text_bytes >> 20);
  }
  if (!stream.eof()) reject("cannot read {}: {}", file.string(), std::strerror(errno));
  return bytes;
}

}  // namespace

std::vector<std::string> read_lines(const fs::path& file) {
  const std::string bytes = read_bytes(file);
  const auto size = static_cast<int32_t>(bytes.size());
  UErrorCode status = U_ZERO_ERROR;
  const char* marked = ucnv_detectUnicodeSignature(bytes.data(), size, nullptr, &status);
  icu::UnicodeString text(bytes.data(), size, marked == nullptr ? "UTF-8" : marked);
  for (int32_t i = 0; i < text.length(); ++i) {
    if (u_charType(text[i]) == U_SPACE_SEPARATOR) text.setCharAt(i, u' ');  // Such as a no-break space.
  }
  if (text.indexOf(u'\0') >= 0)
    reject("{} is not a text file in UTF-8, or with a byte-order mark", file.string());

  std::string utf8;
  text.toUTF8String(utf8);
  std::vector<std::string> lines(1);
  for (size_t i = 0; i < utf8.size(); ++i) {
    if (utf8.compare(i, 3, "\uFEFF") == 0) {
      i += 2;
    } else if (utf8[i] != '\n' && utf8[i] != '\r') {
      lines.back() += utf8[i];
    } else if (utf8.compare(i, 2, "\r\n") != 0) {
      lines.emplace_back();
    }
  }
  return lines;
}

}  // namespace tilesmith
