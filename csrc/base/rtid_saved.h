/* A kernel's state as bytes, for a device to keep over a reset. In little-endian words of 32 bits:
 *
 *     "rtid" "stat"  version  arithmetic  identity (2)  every field as visited  zeros  CRC-32 of the rest
 *
 * The size is fixed for a model, at that of its largest state. The CRC is that of zlib and Ethernet. */
#ifndef RTID_SAVED_H
#define RTID_SAVED_H

#include "rtid_export.h"

#define RTID_SAVED_HEADER 6               /* words */
#define SAVED_FLOAT_EXPONENT 0x7F800000u  /* all set in what is not finite */
#define SAVED_DOUBLE_EXPONENT 0x7FF00000u /* likewise, in the high word */
#define SAVED_MOST_COUNT 0x20000000u      /* the high word of 2^61: counting on from there is safe */
#define SAVED_CRC_POLYNOMIAL 0xEDB88320u  /* reflected */

typedef struct {
    uint32_t header[RTID_SAVED_HEADER];
    size_t bytes;
    const rtid_block *constants; /* in flash, so not restored. The last has no start. */
} rtid_saved_form;

typedef struct {
    const rtid_saved_form *form;
    unsigned char *to;         /* while it is written */
    const unsigned char *from; /* while it is read */
    size_t at;
    int is_sound;
} rtid_saved;

RTID_PRIVATE uint32_t saved_crc(const unsigned char *bytes, size_t count) {
    uint32_t table[16], crc = 0xFFFFFFFFu;
    for (uint32_t i = 0; i < 16; i++) {
        table[i] = i;
        for (int bit = 0; bit < 4; bit++)
            table[i] = table[i] >> 1 ^ (table[i] & 1u ? SAVED_CRC_POLYNOMIAL : 0u);
    }
    for (size_t i = 0; i < count; i++) {
        crc ^= bytes[i];
        crc = crc >> 4 ^ table[crc & 15u];
        crc = crc >> 4 ^ table[crc & 15u];
    }
    return ~crc;
}

RTID_INLINE void saved_put(rtid_saved *saved, uint32_t word) {
    for (int i = 0; i < 4; i++) saved->to[saved->at++] = (unsigned char)(word >> 8 * i);
}

RTID_INLINE uint32_t saved_word(const unsigned char *bytes) {
    return bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

RTID_INLINE int saved_is_wide(const rtid_field *field) {
    return field->type == RTID_DOUBLE || field->type == RTID_COUNTER;
}

/* Whether a field lies before the CRC. */
RTID_INLINE int saved_fits(rtid_saved *saved, const rtid_field *field) {
    return saved->is_sound &=
           (size_t)field->count * (saved_is_wide(field) ? 8u : 4u) <= saved->form->bytes - 4 - saved->at;
}

/* A diverged model is not sound, and an int out of its range could be a wild index. */
RTID_INLINE int saved_allows(const rtid_field *field, uint32_t high_word) {
    switch (field->type) {
    case RTID_FLOAT: return (high_word & SAVED_FLOAT_EXPONENT) != SAVED_FLOAT_EXPONENT;
    case RTID_DOUBLE: return (high_word & SAVED_DOUBLE_EXPONENT) != SAVED_DOUBLE_EXPONENT;
    case RTID_COUNTER: return high_word + SAVED_MOST_COUNT <= 2 * SAVED_MOST_COUNT;
    case RTID_INT: return high_word - (uint32_t)field->low <= (uint32_t)field->high - (uint32_t)field->low;
    default: return 1;
    }
}

typedef union {
    uint32_t word;
    float single;
    uint64_t words;
    double wide;
} saved_value;

/* A visitor, whose context is an rtid_saved. */
RTID_PRIVATE void rtid_saved_write(rtid_visitor *visitor, const rtid_field *field) {
    rtid_saved *saved = (rtid_saved *)visitor->context;
    for (int i = 0, count = saved_fits(saved, field) ? field->count : 0; i < count; i++) {
        saved_value value;
        if (field->type == RTID_FLOAT)
            value.single = ((const float *)field->data)[i];
        else if (field->type == RTID_DOUBLE)
            value.wide = ((const double *)field->data)[i];
        else if (field->type == RTID_COUNTER)
            value.words = ((const uint64_t *)field->data)[i];
        else
            value.word = ((const uint32_t *)field->data)[i];
        const uint32_t high = saved_is_wide(field) ? (uint32_t)(value.words >> 32) : value.word;
        if (saved_is_wide(field)) saved_put(saved, (uint32_t)value.words);
        saved_put(saved, high);
        saved->is_sound &= saved_allows(field, high);
    }
}

/* Likewise. It stores nothing from the first value on that is not allowed. */
RTID_PRIVATE void rtid_saved_read(rtid_visitor *visitor, const rtid_field *field) {
    rtid_saved *saved = (rtid_saved *)visitor->context;
    int is_constant = 0;
    for (const rtid_block *block = saved->form->constants; block->start; block++)
        is_constant |= (uintptr_t)field->data - (uintptr_t)block->start < block->bytes;
    for (int i = 0, count = saved_fits(saved, field) ? field->count : 0; i < count; i++) {
        const uint32_t low = saved_word(saved->from + saved->at);
        saved->at += saved_is_wide(field) ? 8u : 4u;
        const uint32_t high = saved_word(saved->from + saved->at - 4);
        saved_value value;
        if (!(saved->is_sound = saved_allows(field, high))) return;
        if (is_constant) continue;
        if (field->type == RTID_FLOAT)
            value.word = low, ((float *)field->data)[i] = value.single;
        else if (field->type == RTID_DOUBLE)
            value.words = low | (uint64_t)high << 32, ((double *)field->data)[i] = value.wide;
        else if (field->type == RTID_COUNTER)
            ((uint64_t *)field->data)[i] = low | (uint64_t)high << 32;
        else
            ((uint32_t *)field->data)[i] = low;
    }
}

RTID_PRIVATE void rtid_saved_begin_writing(rtid_saved *saved, const rtid_saved_form *form,
                                           unsigned char *to) {
    saved->form = form, saved->to = to, saved->at = 0, saved->is_sound = 1;
    for (int i = 0; i < RTID_SAVED_HEADER; i++) saved_put(saved, form->header[i]);
}

/* Returns whether the state is sound. One that is not gets a wrong CRC. */
RTID_PRIVATE int rtid_saved_end_writing(rtid_saved *saved) {
    while (saved->at < saved->form->bytes - 4) saved_put(saved, 0);
    saved_put(saved, saved_crc(saved->to, saved->at) + !saved->is_sound);
    return saved->is_sound;
}

/* Returns whether the bytes are whole, and of this model. More may follow them, as in a page of flash. */
RTID_PRIVATE int rtid_saved_begin_reading(rtid_saved *saved, const rtid_saved_form *form,
                                          const unsigned char *from, size_t size) {
    saved->form = form, saved->from = from, saved->at = 4 * RTID_SAVED_HEADER, saved->is_sound = 1;
    if (!from || size < form->bytes) return 0;
    for (int i = 0; i < RTID_SAVED_HEADER; i++)
        if (saved_word(from + 4 * i) != form->header[i]) return 0;
    return saved_crc(from, form->bytes - 4) == saved_word(from + form->bytes - 4);
}

#endif
