/* The kernels that Python calls. A new function takes one line here and one in dispatch.pxd. */
#ifndef RTID_KERNEL_LIST_H
#define RTID_KERNEL_LIST_H

#include "rtid_network.h"
#include "rtid_rls.h"

/* X(result, name without its rtid_ prefix, parameters) */
/* clang-format off */
#define RTID_KERNELS(X) \
    X(void, mlp_forward, (rtid_mlp *, const float *)) \
    X(void, mlp_gradient, (rtid_mlp *, const float *, float *)) \
    X(void, network_place, (rtid_network *, const rtid_network_config *, rtid_arena *)) \
    X(void, network_reset, (rtid_network *)) \
    X(float, network_update, (rtid_network *, const float *, const float *)) \
    X(void, network_walk, (rtid_network *, rtid_walker *))
/* clang-format on */

#define RTID_KERNEL_POINTER(result, name, parameters) result(*name) parameters;

typedef struct {
    const char *name;
    RTID_KERNELS(RTID_KERNEL_POINTER)
} rtid_kernels;

/* Each is null where the processor cannot run it. */
const rtid_kernels *rtid_scalar_kernels(void);
const rtid_kernels *rtid_avx2_kernels(void);
const rtid_kernels *rtid_neon_kernels(void);

#endif
