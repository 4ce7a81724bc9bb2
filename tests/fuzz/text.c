/* The text parser: any split of the bytes gives the same rows and pauses, and a number reads as strtod reads
 * it. */
#include "fuzz.h"
#include "rtid_labels.c"
#include "rtid_number.c"
#include "rtid_text.c"

enum { SETTINGS = 5 };

static rtid_text parser, fresh;

static int configure(const uint8_t *settings) {
    static const uint8_t labels[] = "a\0\0b c\0deg\0a\0\0"
                                    "5V,w\0";
    uint8_t kinds[40];
    int labelled = settings[0] & 1,
        columns = labelled ? 4 + (settings[0] >> 1 & 1) : 1 + (settings[0] >> 1) % 40;
    for (int i = 0; i < columns; i++)
        kinds[i] = (uint8_t)"nsd-"[settings[1] >> 2 * (i % 4) & (labelled ? 1 : 3)];
    uint8_t separator = (uint8_t)",;\t "[settings[2] & 3], point = (uint8_t)"..,"[settings[2] >> 2 & 3];
    if (rtid_text_init(&fresh, kinds, columns, separator, point, settings[3])) return -1;
    return labelled ? rtid_text_label(&fresh, labels, sizeof labels, settings[3] >> 6) : 0;
}

/* As a changed header does. */
static void reverse_columns(void) {
    uint8_t kinds[RTID_TEXT_MAX_COLUMNS];
    for (int i = 0; i < parser.columns; i++) kinds[i] = parser.kinds[parser.columns - 1 - i];
    rtid_text_columns(&parser, kinds, parser.columns);
}

static uint64_t parse(const uint8_t *data, size_t size, size_t piece) {
    uint64_t hash = 0, faults[3] = {0, 0, 0};
    parser = fresh;
    for (size_t start = 0, stop = 0; stop < size;) {
        stop = size - stop < piece ? size : stop + piece;
        uint8_t *bytes = copy_of(data + start, stop - start);
        size_t row_size = (size_t)parser.cells * sizeof(double);
        double *rows = malloc(rtid_text_capacity(&parser, bytes, stop - start) * row_size);
        rtid_text_report report = {0};
        for (int pause; (pause = rtid_text_parse(&parser, bytes, stop - start, rows, &report));) {
            assert(report.length && report.offset + report.length < report.used);
            faults[2] = hash_of(faults[2] + parser.lines, bytes + report.offset, report.length);
            if (bytes[report.offset] == 't')
                reverse_columns();
            else if (pause == RTID_PAUSE_TEXT)
                rtid_text_reject(&parser, &report);
        }
        assert(report.used <= stop - start && stop - start - report.used <= RTID_TEXT_MAX_LINE);
        for (int i = 0; i < report.fault_count; i++)
            assert(report.faults[i].offset + report.faults[i].length <= stop - start);
        /* A span is an offset into this call's bytes, so it differs between splits. */
        if (!memchr(parser.kinds, RTID_COLUMN_SPAN, (size_t)parser.columns))
            hash = hash_of(hash, rows, report.rows * row_size);
        faults[0] += report.rejected, faults[1] += report.damaged;
        start += report.used;
        free(rows), free(bytes);
    }
    return hash_of(hash, faults, sizeof faults);
}

static void check_number(const uint8_t *data, size_t size) {
    double value;
    const uint8_t *after = rtid_number_read(&fresh.powers, data, data + size, '.', &value);
    if (!after || *data >= 0x80) return;
    char *text = memcpy(calloc((size_t)(after - data) + 1, 1), data, (size_t)(after - data));
    double expected = strtod(text, NULL);
    assert(!memcmp(&value, &expected, sizeof value));
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size <= SETTINGS || configure(data)) return 0;
    size_t piece = 1 + data[4] + size / 16;
    data += SETTINGS, size -= SETTINGS;
    assert(parse(data, size, size) == parse(data, size, piece));
    check_number(data, size);
    return 0;
}
