/* The kernels for any processor. */
#define RTID_BODY_NAME "scalar"
#include "kernel_body.h"

const rtid_kernels *rtid_scalar_kernels(void) { return &body_kernels; }
