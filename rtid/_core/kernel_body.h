/* One private copy of every kernel, and its table. The includer has chosen the vector body. */
#define RTID_API RTID_PRIVATE

#include "kernel_list.h"

#include "rtid_anfis.c"
#include "rtid_bank.c"
#include "rtid_clock.c"
#include "rtid_contest.c"
#include "rtid_despiker.c"
#include "rtid_dynamic.c"
#include "rtid_ekf.c"
#include "rtid_estimate.c"
#include "rtid_excitation.c"
#include "rtid_identifier.c"
#include "rtid_join.c"
#include "rtid_lagged.c"
#include "rtid_least_squares.c"
#include "rtid_level_fit.c"
#include "rtid_member.c"
#include "rtid_mlp.c"
#include "rtid_motion.c"
#include "rtid_network.c"
#include "rtid_neurons.c"
#include "rtid_optimizer.c"
#include "rtid_physical.c"
#include "rtid_probed.c"
#include "rtid_probes.c"
#include "rtid_recurrent.c"
#include "rtid_regression.c"
#include "rtid_reservoir.c"
#include "rtid_response.c"
#include "rtid_restoring.c"
#include "rtid_rls.c"
#include "rtid_school.c"
#include "rtid_series.c"
#include "rtid_smoother.c"
#include "rtid_state_space.c"
#include "rtid_tracker.c"

#define RTID_KERNEL_ADDRESS(result, name, parameters) rtid_##name,

#define RTID_NAMED_KIND(name) {#name, (void (*)(void))rtid_##name##_kind},

static const rtid_named_kind body_kinds[] = {RTID_KINDS(RTID_NAMED_KIND){NULL, NULL}};
static const rtid_kernels body_kernels = {RTID_BODY_NAME, body_kinds, RTID_KERNELS(RTID_KERNEL_ADDRESS)};
