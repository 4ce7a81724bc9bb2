/* A gimbal controller that identifies its own rig, and sends what it sees to rtid.
 * gimbal.h comes from: rtid export gimbal.rtid --to DIR --name gimbal */
#include "gimbal.h"
#include "rig.h"
#include "rtid_math.h"
#include "rtid_sender.h"

#define STIFFNESS 300.0f /* N m per rad */
#define DAMPING 15.0f    /* N m s per rad */

/* Three sines on each axis, so that speed and acceleration vary apart. They repeat every 100 s. */
static float target_angle(int axis, uint32_t tick) {
    static const uint32_t cycles[2][3] = {{17, 53, 113}, {23, 41, 97}};
    static const float amplitudes[3] = {0.5f, 0.2f, 0.06f};
    const uint32_t period = 100 * RIG_RATE;
    float angle = 0.0f;
    for (int i = 0; i < 3; i++)
        angle += amplitudes[i] * rtid_sin((float)(tick % period * cycles[axis][i] % period) *
                                          (2.0f * RTID_PI / (float)period));
    return angle * rtid_min((float)tick / RIG_RATE, 1.0f);
}

static void show_estimates(void) {
    gimbal_estimate estimates[GIMBAL_PARAMETERS];
    gimbal_estimates(estimates);
    for (int i = 0; i < GIMBAL_PARAMETERS; i++) {
        rtid_float_bits word = {estimates[i].value};
        rig_show("estimate", word.bits);
    }
    rig_show("fingerprint", gimbal_fingerprint());
}

int main(void) {
    static rtid_sender sender;
    float sample[4], *angles = sample, *torques = sample + 2, last_errors[2] = {0.0f, 0.0f};
    if (!gimbal_self_test()) return 1;
    gimbal_init();
    rig_init();
    rtid_sender_init(&sender, "q1,q2,tau1,tau2", RIG_RATE, rig_write_uart, NULL);

    for (uint32_t tick = 0; rig_next_angles(angles); tick++) {
        double channels[GIMBAL_CHANNELS];
        for (int axis = 0; axis < 2; axis++) {
            float error = target_angle(axis, tick) - angles[axis];
            torques[axis] = STIFFNESS * error + DAMPING * RIG_RATE * (error - last_errors[axis]);
            last_errors[axis] = error;
        }
        rig_set_torques(torques);

        /* The identifier and rtid get the very same numbers, and so give the same estimates. */
        for (int i = 0; i < GIMBAL_CHANNELS; i++) channels[i] = (double)sample[i];
        gimbal_update(channels);
        rtid_send_floats(&sender, tick, sample);
    }
    rtid_send_names(&sender);
    show_estimates();
    return 0;
}
