#include "rtid_sender.h"

#define SENDER_NAMES_EVERY 100 /* samples; and at least once a second */
#define SENDER_LONGEST_RUN 255 /* of COBS: a code and 254 bytes that are not zero */

static void sender_close_run(rtid_sender *sender) {
    sender->buffer[sender->code_at] = (uint8_t)(sender->used - sender->code_at);
}

/* Writes the runs that are complete, and moves the open one to the front. */
static void sender_make_room(rtid_sender *sender) {
    uint16_t done = sender->code_at;
    sender->write(sender->context, sender->buffer, done);
    for (uint16_t i = done; i < sender->used; i++) sender->buffer[i - done] = sender->buffer[i];
    sender->used = (uint16_t)(sender->used - done);
    sender->code_at = 0;
}

static void sender_put(rtid_sender *sender, uint8_t byte) {
    static const uint32_t crc_of_nibble[16] = {
        0x00000000, 0x1DB71064, 0x3B6E20C8, 0x26D930AC, 0x76DC4190, 0x6B6B51F4, 0x4DB26158, 0x5005713C,
        0xEDB88320, 0xF00F9344, 0xD6D6A3E8, 0xCB61B38C, 0x9B64C2B0, 0x86D3D2D4, 0xA00AE278, 0xBDBDF21C};
    uint32_t crc = sender->crc ^ byte;
    crc = crc >> 4 ^ crc_of_nibble[crc & 15];
    sender->crc = crc >> 4 ^ crc_of_nibble[crc & 15];

    /* Room for this byte, the next code and the closing zero. */
    if (sender->used + 3u > sizeof sender->buffer) sender_make_room(sender);
    if (byte) sender->buffer[sender->used++] = byte;
    if (!byte || sender->used - sender->code_at == SENDER_LONGEST_RUN) {
        sender_close_run(sender);
        sender->code_at = sender->used++;
    }
}

static void sender_put_word(rtid_sender *sender, uint32_t word) {
    for (int i = 0; i < 4; i++, word >>= 8) sender_put(sender, (uint8_t)word);
}

/* The zero in front ends whatever else was printed, so that a debug message costs no sample. */
static void sender_begin(rtid_sender *sender, int kind, uint32_t clock) {
    sender->buffer[0] = 0;
    sender->code_at = 1;
    sender->used = 2;
    sender->crc = 0xFFFFFFFF;
    sender_put(sender, (uint8_t)(RTID_FRAME_VERSION << 4 | kind));
    sender_put_word(sender, sender->sequence);
    sender_put_word(sender, clock);
}

static void sender_end(rtid_sender *sender) {
    sender_put_word(sender, ~sender->crc);
    sender_close_run(sender);
    sender->buffer[sender->used++] = 0;
    sender->write(sender->context, sender->buffer, sender->used);
}

static void sender_begin_sample(rtid_sender *sender, int kind, uint32_t time) {
    if (!sender->until_names ||
        (sender->ticks_per_second && time - sender->named_at >= sender->ticks_per_second)) {
        rtid_send_names(sender);
        sender->named_at = time;
        sender->until_names = SENDER_NAMES_EVERY;
    }
    sender->until_names--;
    sender_begin(sender, kind, time);
    sender->sequence++;
}

int rtid_sender_init(rtid_sender *sender, const char *names, uint32_t ticks_per_second,
                     rtid_sender_write *write, void *context) {
    int channels = 1, length = 0;
    for (; length <= RTID_FRAME_MAX_NAMES && names[length]; length++) channels += names[length] == ',';
    int valid = length && length <= RTID_FRAME_MAX_NAMES && channels <= RTID_FRAME_MAX_CHANNELS;
    sender->write = write;
    sender->context = context;
    sender->names = valid ? names : "";
    sender->ticks_per_second = ticks_per_second;
    sender->sequence = sender->named_at = 0;
    sender->channels = (uint8_t)(valid ? channels : 0);
    sender->until_names = 0;
    return valid ? channels : -1;
}

void rtid_send_names(rtid_sender *sender) {
    sender_begin(sender, RTID_FRAME_NAMES, sender->ticks_per_second);
    for (const char *at = sender->names; *at; at++) sender_put(sender, (uint8_t)*at);
    sender_end(sender);
}

void rtid_send_floats(rtid_sender *sender, uint32_t time, const float *values) {
    sender_begin_sample(sender, RTID_FRAME_FLOAT32, time);
    for (int i = 0; i < sender->channels; i++) {
        union {
            float value;
            uint32_t bits;
        } number = {values[i]};
        sender_put_word(sender, number.bits);
    }
    sender_end(sender);
}

#if DBL_MANT_DIG == 53
void rtid_send_doubles(rtid_sender *sender, uint32_t time, const double *values) {
    sender_begin_sample(sender, RTID_FRAME_FLOAT64, time);
    for (int i = 0; i < sender->channels; i++) {
        union {
            double value;
            uint64_t bits;
        } number = {values[i]};
        sender_put_word(sender, (uint32_t)number.bits);
        sender_put_word(sender, (uint32_t)(number.bits >> 32));
    }
    sender_end(sender);
}
#endif
