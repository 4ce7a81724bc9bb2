/* rig.h on QEMU's mps2-an386: its real UART, and a simulated gimbal in place of motors and encoders. */
#include "board.h"
#include "rig.h"
#include "rtid_math.h"

#define UART ((volatile uint32_t *)0x40004000u)
enum { UART_DATA, UART_STATE, UART_CONTROL, UART_DIVIDER = 4 };

#define SECONDS 10
#define SUBSTEPS 4
#define COUNT (2.0f * RTID_PI / 262144.0f) /* an 18-bit encoder */

#define AZIMUTH_INERTIA 1.3f
#define INERTIA_DIFFERENCE 0.4f
#define ELEVATION_INERTIA 0.6f
#define VISCOUS 0.5f
#define COULOMB 0.3f
#define GRAVITY 0.8f

static float angle[2], speed[2], torque[2];
static int ticks;

void rig_init(void) {
    UART[UART_DIVIDER] = 54; /* 460,800 baud from 25 MHz */
    UART[UART_CONTROL] = 1;  /* transmit */
}

static void advance(float seconds) {
    const float sine = rtid_sin(angle[1]), cosine = rtid_cos(angle[1]),
                coupling = INERTIA_DIFFERENCE * sine * cosine;
    const float inertias[2] = {AZIMUTH_INERTIA + INERTIA_DIFFERENCE * sine * sine, ELEVATION_INERTIA};
    const float loads[2] = {2.0f * coupling * speed[0] * speed[1],
                            GRAVITY * cosine - coupling * speed[0] * speed[0]};
    for (int i = 0; i < 2; i++) {
        float net = torque[i] - loads[i] - VISCOUS * speed[i] - COULOMB * rtid_sign(speed[i]);
        float change = seconds * net / inertias[i];
        angle[i] += seconds * (speed[i] + 0.5f * change);
        speed[i] += change;
    }
}

int rig_next_angles(float *angles) {
    for (int step = 0; ticks && step < SUBSTEPS; step++) advance(1.0f / (RIG_RATE * SUBSTEPS));
    for (int i = 0; i < 2; i++) angles[i] = COUNT * (float)rtid_round(angle[i] / COUNT, -1000000, 1000000);
    return ticks++ < SECONDS * RIG_RATE;
}

void rig_set_torques(const float *torques) { torque[0] = torques[0], torque[1] = torques[1]; }

void rig_write_uart(void *context, const uint8_t *bytes, size_t size) {
    (void)context;
    for (size_t i = 0; i < size; i++) {
        UART[UART_DATA] = bytes[i];
        while (UART[UART_STATE] & 1u) continue; /* the byte is still waiting */
    }
}

void rig_show(const char *name, uint32_t bits) { board_report(name, bits); }
