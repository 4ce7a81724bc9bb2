#include "rtid_labels.h"

RTID_INLINE int labels_separates(uint8_t byte) {
    return byte == ' ' || byte == '\t' || byte == ',' || byte == ';' || byte == '|';
}

RTID_INLINE const uint8_t *labels_skip_blanks(const uint8_t *at, const uint8_t *end) {
    while (at < end && (*at == ' ' || *at == '\t')) at++;
    return at;
}

RTID_INLINE const uint8_t *labels_skip_word(const uint8_t *at, const uint8_t *end) {
    while (at < end && !labels_separates(*at)) at++;
    return at;
}

/* Returns the byte after `word`, or NULL if the text does not start with it. */
RTID_INLINE const uint8_t *labels_after(const uint8_t *word, const uint8_t *at, const uint8_t *end) {
    for (; *word; word++, at++)
        if (at == end || *at != *word) return NULL;
    return at;
}

/* Returns the label at `*at` and moves to its value, or returns -1. */
static int labels_find(const rtid_labels *labels, const uint8_t **at, const uint8_t *end, int expected) {
    for (int tried = 0, index = expected; tried < labels->count; tried++, index++) {
        if (index >= labels->count) index = 0;
        const uint8_t *after = labels_after(labels->text + labels->label[index], *at, end);
        if (after) after = labels_skip_blanks(after, end);
        if (!after || after == end || (*after != ':' && *after != '=')) continue;
        *at = labels_skip_blanks(after + 1, end);
        return index;
    }
    return -1;
}

static const uint8_t *labels_read_value(const uint8_t *suffix, const rtid_powers *powers, const uint8_t *at,
                                        const uint8_t *end, int teleplot, rtid_labelled_line *line) {
    double value = 0, time = rtid_not_a_number();
    const uint8_t *after = rtid_number_read(powers, at, end, '.', &value);
    if (teleplot && after && after < end && *after == ':') {
        time = value;
        after = rtid_number_read(powers, after + 1, end, '.', &value);
    }
    const uint8_t *stop = labels_skip_word(after ? after : at, end);
    int whole = after && (after == stop || labels_after(suffix, after, end) == stop);
    line->value[line->found] = whole ? value : rtid_not_a_number();
    if (line->time != line->time) line->time = time;
    return stop;
}

RTID_API int rtid_labels_init(rtid_labels *labels, const uint8_t *text, size_t size) {
    int words = 0;
    labels->count = 0;
    if (!size || size > RTID_LABELS_MAX_BYTES || text[size - 1]) return -1;
    for (size_t i = 0, start = 0; i < size; i++) {
        if ((labels->text[i] = text[i])) continue;
        if (words == 2 * RTID_LABELS_MAX) return -1;
        (words % 2 ? labels->suffix : labels->label)[words / 2] = (uint16_t)start;
        words++;
        start = i + 1;
    }
    if (words % 2) return -1;
    labels->count = words / 2;
    return 0;
}

RTID_API void rtid_labels_read(const rtid_labels *labels, const rtid_powers *powers, const uint8_t *at,
                               const uint8_t *end, int expected, rtid_labelled_line *line) {
    uint32_t seen[(RTID_LABELS_MAX + 31) / 32] = {0};
    int teleplot = at < end && *at == '>';
    line->found = line->strays = line->opens = line->garbled = 0;
    line->time = rtid_not_a_number();
    for (at += teleplot;;) {
        while (at < end && labels_separates(*at)) at++;
        if (at == end) return;
        int index = labels_find(labels, &at, end, expected);
        if (index < 0) {
            int bare_number = *at >= '0' && *at <= '9'; /* a label such as 5V starts alike */
            for (; at < end && !labels_separates(*at); at++) bare_number &= *at != ':' && *at != '=';
            line->garbled |= line->found && bare_number;
            line->strays++;
            /* The value of a label that is no channel may stand apart from it. */
            if (at[-1] == ':' || at[-1] == '=') {
                const uint8_t *value = labels_skip_blanks(at, end);
                if (value < end && *value >= '0' && *value <= '9') at = labels_skip_word(value, end);
            }
        } else if (seen[index / 32] >> index % 32 & 1) {
            line->garbled = 1;
            return;
        } else {
            seen[index / 32] |= (uint32_t)1 << index % 32;
            line->opens |= !line->found && !line->strays;
            at = labels_read_value(labels->text + labels->suffix[index], powers, at, end, teleplot, line);
            line->index[line->found++] = (uint8_t)index;
            expected = index + 1;
        }
    }
}
