#pragma once

#include <glib.h>

#include <string>

namespace tilesmith {

// A short name that depends only on `content`.
inline std::string content_name(const std::string& content) {
  g_autofree char* digest =
      g_compute_checksum_for_string(G_CHECKSUM_SHA256, content.data(), std::ssize(content));
  return {digest, 24};
}

}  // namespace tilesmith
