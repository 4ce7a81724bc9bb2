/* One private copy of every kernel, and its table. The includer has chosen the vector body. */
#define RTID_API RTID_PRIVATE

#include "kernel_list.h"

#include "rtid_mlp.c"
#include "rtid_network.c"
#include "rtid_optimizer.c"
#include "rtid_rls.c"

#define RTID_KERNEL_ADDRESS(result, name, parameters) rtid_##name,

static const rtid_kernels body_kernels = {RTID_BODY_NAME, RTID_KERNELS(RTID_KERNEL_ADDRESS)};
