/* Sends samples to rtid as binary frames, which carry every bit of a value and show any loss.
 *
 * Copy this file and rtid_sender.c into the firmware. They need no heap and no C library.
 *
 *     static rtid_sender sender;
 *     rtid_sender_init(&sender, "q (deg),tau", 1000000, write_to_uart, NULL);
 *     rtid_send_floats(&sender, micros(), (float[]){angle, torque});
 */
#ifndef RTID_SENDER_H
#define RTID_SENDER_H

#include <float.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define RTID_FRAME_VERSION 1
#define RTID_FRAME_MAX_CHANNELS 255
#define RTID_FRAME_MAX_NAMES 4000 /* bytes */

enum { RTID_FRAME_NAMES, RTID_FRAME_FLOAT32, RTID_FRAME_FLOAT64 };

/* Sends or copies the bytes before it returns. If it must drop some, rtid counts the samples lost. */
typedef void rtid_sender_write(void *context, const uint8_t *bytes, size_t size);

/* The fields are private. One sender serves one thread or interrupt. */
typedef struct {
    rtid_sender_write *write;
    void *context;
    const char *names;
    uint32_t ticks_per_second, sequence, named_at, crc;
    uint16_t code_at, used;
    uint8_t channels, until_names;
    uint8_t buffer[258];
} rtid_sender;

/* `names` is UTF-8, with commas between the channels, and must outlive the sender. `ticks_per_second`
 * is the unit of `time` below, or 0 for a rig without a clock. Sends nothing yet.
 * Returns the number of channels, or -1 if the names are empty, too many or too long. */
int rtid_sender_init(rtid_sender *sender, const char *names, uint32_t ticks_per_second,
                     rtid_sender_write *write, void *context);

/* Sends one value per channel, and the names when they are due. `time` may wrap at 2^32. */
void rtid_send_floats(rtid_sender *sender, uint32_t time, const float *values);
#if DBL_MANT_DIG == 53 /* on AVR, a double is a float */
void rtid_send_doubles(rtid_sender *sender, uint32_t time, const double *values);
#endif

/* Sends the names now. After the last sample, this lets rtid count samples lost at the very end. */
void rtid_send_names(rtid_sender *sender);

#ifdef __cplusplus
}
#endif

#endif
