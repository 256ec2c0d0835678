// How BLAS reports a bad argument.
#pragma once

namespace tilesmith::dropin {

// Whether the executable itself defines the handler. If not, only the program's own BLAS knows which one it
// would call.
bool has_own_fortran_handler();
bool has_own_c_handler();

// `argument` counts from 1. Without a handler, these print.
void complain_in_fortran(const char* routine, int argument);
// For gemm. If `is_swapped`, `argument` counts in the column-major call that the row-major one comes down to.
void complain_in_c(const char* routine, int argument, bool is_swapped);

}  // namespace tilesmith::dropin
