#pragma once

#include "runtime/problem/problem.h"

// The inverse of each of `batch` column-major triangular matrices.
namespace tilesmith::trtri {

enum Field : uint8_t { n = 1, uplo, diag, lda, ldinv, batch, stride_a, stride_inv };
enum Uplo : uint8_t { lower, upper };
enum Diag : uint8_t { nonunit, unit };

}  // namespace tilesmith::trtri
