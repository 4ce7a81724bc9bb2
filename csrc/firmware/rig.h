/* The hardware under gimbal_controller.c. Write these five functions for your own board. */
#ifndef RIG_H
#define RIG_H

#include <stddef.h>
#include <stdint.h>

#define RIG_RATE 1000 /* Hz */

void rig_init(void);

/* Waits for the next tick, and reads both encoders in radians. Returns 0 to stop the controller. */
int rig_next_angles(float *angles);

/* In N m, held until the next tick. */
void rig_set_torques(const float *torques);

void rig_write_uart(void *context, const uint8_t *bytes, size_t size);

/* Shows a 32-bit result to whoever watches the rig. */
void rig_show(const char *name, uint32_t bits);

#endif
