/* The kernels for AArch64, where every processor has NEON. */
#if defined(__aarch64__) || defined(_M_ARM64)

#define RTID_NEON
#define RTID_BODY_NAME "neon"
#include "kernel_body.h"

const rtid_kernels *rtid_neon_kernels(void) { return &body_kernels; }

#else

#include "kernel_list.h"

const rtid_kernels *rtid_neon_kernels(void) { return NULL; }

#endif
