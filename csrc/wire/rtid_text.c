#include "rtid_text.h"

#define TEXT_HEX_PROOF 4        /* line noise seldom makes this many more hex fields than other garbage */
#define TEXT_HEX_NEVER 255      /* marks a column that has held a sign or a fraction */
#define TEXT_COLUMNS_PER_BYTE 8 /* a line with under one byte per this many columns is no row */
#define TEXT_SPAN_RADIX 65536.0 /* above RTID_TEXT_MAX_LINE: packs an offset and a length in a cell */
#define TEXT_COUNT_BLOCK 240    /* the largest multiple of 16 whose count fits a byte */

typedef struct {
    const uint8_t *first, *last;
} span;

/* What the fields of one line turned out to be. Column numbers are -1 until one is found. */
typedef struct {
    int fields, filled; /* all fields; those up to the last one that is not empty */
    int numbers, spans, words, placeholders;
    int first_word, first_missing;
    int starts_with_word;
} tally;

RTID_INLINE int is_blank(uint8_t byte) { return byte == ' ' || byte == '\t'; }
RTID_INLINE int is_line_end(uint8_t byte) { return (byte == '\n') | (byte == '\r'); }

RTID_INLINE int separates(const rtid_text *text, uint8_t byte) {
    return byte == text->separator || (byte == '\t' && text->separator == ' ');
}

RTID_INLINE const uint8_t *skip_padding(const rtid_text *text, const uint8_t *at, const uint8_t *end) {
    while (at < end && is_blank(*at) && (*at == ' ' || text->separator != '\t')) at++;
    return at;
}

/* Looks at eight bytes at a time for one that is no greater than CR. */
RTID_INLINE const uint8_t *find_line_end(const uint8_t *at, const uint8_t *end) {
    const uint64_t ones = 0x0101010101010101u;
    while (at < end) {
        for (; end - at >= 8; at += 8) {
            uint64_t word = 0;
            for (int i = 0; i < 8; i++) word |= (uint64_t)at[i] << (8 * i);
            if ((word - ones * ('\r' + 1)) & ~word & (ones << 7)) break;
        }
        for (int i = 0; i < 8 && at < end; i++, at++)
            if (is_line_end(*at)) return at;
    }
    return end;
}

/* Finds the field at `at`, without its quotes and padding. Returns its separator, or `end`. */
static const uint8_t *find_field(const rtid_text *text, const uint8_t *at, const uint8_t *end, span *field) {
    int quoted = at < end && *at == '"', inside = 0;
    field->first = at;
    for (; at < end && (inside || !separates(text, *at)); at++) inside ^= quoted && *at == '"';
    field->last = at;
    while (field->last > field->first && is_blank(field->last[-1])) field->last--;
    if (quoted && field->last - field->first >= 2 && field->last[-1] == '"') {
        field->first++;
        field->last--;
        while (field->first < field->last && is_blank(*field->first)) field->first++;
        while (field->last > field->first && is_blank(field->last[-1])) field->last--;
    }
    return at;
}

/* Whether the field is one of the ways to print "no value". */
static int is_placeholder(span field) {
    static const char spellings[][9] = {"",   "nan", "inf",  "infinity", "ovf", "nan(ind)",
                                        "na", "n/a", "#n/a", "null",     "none"};
    if (*field.first == '#' && field.last[-1] == '!') return 1; /* spreadsheet errors such as #DIV/0! */
    if (*field.first == '-' || *field.first == '+') field.first++;
    for (size_t i = 0; i < sizeof spellings / sizeof *spellings; i++) {
        const char *letter = spellings[i];
        const uint8_t *at = field.first;
        while (*letter && at < field.last && (*at >= 'A' ? *at | 0x20 : *at) == *letter) at++, letter++;
        if (!*letter && at == field.last) return 1;
    }
    return 0;
}

static int is_hex(span field) {
    for (const uint8_t *at = field.first; at < field.last; at++)
        if (!(*at >= '0' && *at <= '9') && !((*at | 0x20) >= 'a' && (*at | 0x20) <= 'f')) return 0;
    return 1;
}

static void weigh_hex_evidence(rtid_text *text, int column, span word) {
    uint8_t *evidence = &text->hex_evidence[column];
    if (*evidence >= TEXT_HEX_PROOF) return;
    if (!is_hex(word))
        *evidence = (uint8_t)(*evidence ? *evidence - 1 : 0);
    else if (++*evidence == TEXT_HEX_PROOF && text->hex_column < 0)
        text->hex_column = column;
}

static int read_whole_number(rtid_text *text, span field, double *value) {
    uint8_t point = text->point;
    for (const uint8_t *at = field.first; !point && at < field.last; at++)
        if (*at == '.' || *at == ',') point = *at;
    if (rtid_number_read(&text->powers, field.first, field.last, point ? point : '.', value) != field.last)
        return 0;
    text->point = point;
    return 1;
}

/* Every field but a bare number in a column of numbers. Returns its cell. */
static double read_field(rtid_text *text, const uint8_t *bytes, int column, int kind, span field,
                         tally *line) {
    double value;
    int empty = field.first == field.last;
    if (!empty) line->filled = column + 1;
    if (kind == RTID_COLUMN_IGNORED) return rtid_not_a_number();
    if (empty || is_placeholder(field)) {
        line->placeholders += !empty;
        empty = empty || (text->options & RTID_TEXT_NAN_IS_EMPTY && (*field.first | 0x20) == 'n');
        if (line->first_missing < 0 && !(empty && kind == RTID_COLUMN_SPARSE)) line->first_missing = column;
        return rtid_not_a_number();
    }
    if (kind == RTID_COLUMN_SPAN) {
        for (const uint8_t *at = field.first; at < field.last; at++) {
            if (*at < '0' || *at > '9') continue;
            line->spans++;
            return (double)(field.first - bytes) * TEXT_SPAN_RADIX + (double)(field.last - field.first);
        }
    } else if (read_whole_number(text, field, &value)) {
        line->numbers++;
        if (column < text->columns && !is_hex(field)) text->hex_evidence[column] = TEXT_HEX_NEVER;
        return value;
    }
    if (column < text->columns && kind != RTID_COLUMN_SPAN) weigh_hex_evidence(text, column, field);
    if (line->first_word < 0) {
        line->first_word = column;
        line->starts_with_word = !line->numbers && !line->spans;
    }
    line->words++;
    return rtid_not_a_number();
}

static tally read_fields(rtid_text *text, const uint8_t *bytes, const uint8_t *at, const uint8_t *end,
                         double *row) {
    tally line = {0, 0, 0, 0, 0, 0, -1, -1, 0};
    int cell = 0;
    for (;; at++) {
        int column = line.fields;
        at = skip_padding(text, at, end);
        if (at == end && text->separator == ' ') break;
        int kind = column < text->columns ? text->kinds[column] : RTID_COLUMN_SPARSE;
        double value = 0;
        const uint8_t *after = NULL;
        if (kind == RTID_COLUMN_NUMBER && text->point)
            after = rtid_number_read(&text->powers, at, end, text->point, &value);
        if (after && (after == end || separates(text, *after))) {
            line.numbers++;
            line.filled = column + 1;
            if (text->hex_evidence[column] != TEXT_HEX_NEVER && !is_hex((span){at, after}))
                text->hex_evidence[column] = TEXT_HEX_NEVER;
            at = after;
        } else {
            span field;
            at = find_field(text, at, end, &field);
            value = read_field(text, bytes, column, kind, field, &line);
        }
        if (column < text->columns && kind != RTID_COLUMN_IGNORED) row[cell++] = value;
        line.fields++;
        if (at == end) break;
    }
    while (cell < text->cells) row[cell++] = rtid_not_a_number();
    return line;
}

static void note_fault(const rtid_text *text, rtid_text_report *report, int kind, int detail, size_t offset,
                       size_t length) {
    if (report->fault_count < RTID_TEXT_MAX_FAULTS) {
        rtid_text_fault *fault = &report->faults[report->fault_count++];
        fault->kind = kind;
        fault->detail = detail;
        fault->line = text->lines;
        fault->row = report->rows;
        fault->offset = offset;
        fault->length = length;
    }
    if (kind < RTID_FAULT_WIDTH)
        report->rejected++;
    else
        report->damaged++;
}

static int parse_line(rtid_text *text, const uint8_t *bytes, size_t offset, size_t length, double *rows,
                      rtid_text_report *report) {
    double *row = rows + report->rows * (size_t)text->cells;
    tally line = read_fields(text, bytes, bytes + offset, bytes + offset + length, row);
    if (!line.filled) return 0;

    int values = line.numbers + line.spans + line.placeholders;
    int fits = line.fields >= text->required_columns && line.filled <= text->columns;
    int is_comment = bytes[offset] == '#' && line.first_word == 0;
    int is_text = line.starts_with_word ? !fits || line.words >= values : !fits && line.words > values;
    if (is_comment || is_text || (!values && (!fits || text->kinds[0] == RTID_COLUMN_IGNORED)) ||
        length < (size_t)(text->columns / TEXT_COLUMNS_PER_BYTE))
        return RTID_PAUSE_TEXT;

    if (!fits)
        note_fault(text, report, RTID_FAULT_WIDTH, line.filled, offset, length);
    else if (line.words)
        note_fault(text, report, RTID_FAULT_WORD, line.first_word, offset, length);
    else if (line.first_missing >= 0)
        note_fault(text, report, RTID_FAULT_MISSING, line.first_missing, offset, length);
    /* Numbers that may sit in the wrong column, or belong to a message, must not pass as samples. */
    if (!fits || line.starts_with_word || (line.words && text->options & RTID_TEXT_NOISY))
        for (int cell = 0; cell < text->cells; cell++) row[cell] = rtid_not_a_number();
    report->rows++;
    return 0;
}

static void start_labelled_row(rtid_text *text) {
    for (int cell = 0; cell < text->cells; cell++) text->gathered[cell] = rtid_not_a_number();
    text->next_label = 0;
}

static void end_labelled_row(rtid_text *text, int fault, size_t offset, size_t length, double *rows,
                             rtid_text_report *report) {
    double *row = rows + report->rows * (size_t)text->cells;
    int missing = -1;
    for (int cell = text->cells - 1; cell >= 0; cell--) {
        row[cell] = text->gathered[cell];
        if (row[cell] != row[cell] && text->kinds[cell] == RTID_COLUMN_NUMBER) missing = cell;
    }
    if (missing >= 0) note_fault(text, report, fault, missing, offset, length);
    report->rows++;
    start_labelled_row(text);
}

static void gather(rtid_text *text, const rtid_labelled_line *line) {
    double *values = text->gathered + text->cells - text->labels.count;
    for (int i = 0; i < line->found && !line->garbled; i++) values[line->index[i]] = line->value[i];
}

static void take_point(rtid_text *text, const rtid_labelled_line *line, size_t offset, size_t length,
                       double *rows, rtid_text_report *report) {
    gather(text, line);
    text->gathered[0] = line->time;
    if (line->garbled || line->value[0] != line->value[0])
        note_fault(text, report, RTID_FAULT_MISSING, 1 + line->index[0], offset, length);
    end_labelled_row(text, RTID_FAULT_MISSING, offset, length, rows, report);
}

/* Where a row takes several lines, the labels' order tells where it ends, also after a lost line. */
static int parse_labelled_line(rtid_text *text, const uint8_t *bytes, size_t offset, size_t length,
                               double *rows, rtid_text_report *report) {
    rtid_labelled_line line;
    rtid_labels_read(&text->labels, &text->powers, bytes + offset, bytes + offset + length, text->next_label,
                     &line);
    if (!line.found && !line.strays) return 0;
    int timed = text->cells - text->labels.count, spread = text->options & RTID_TEXT_SPREAD;
    int first = RTID_LABELS_MAX, last = -1, needed = 0;
    for (int i = 0; i < line.found; i++) {
        if (text->kinds[timed + line.index[i]] != RTID_COLUMN_NUMBER) continue;
        if (line.index[i] < first) first = line.index[i];
        if (line.index[i] > last) last = line.index[i];
        needed++;
    }
    int is_row = spread || !needed ? line.opens : needed == text->needed_labels || line.strays <= line.found;
    if (!is_row || (text->options & RTID_TEXT_TELEPLOT && bytes[offset] != '>')) return RTID_PAUSE_TEXT;
    int pause = line.strays ? RTID_PAUSE_STRAYS : 0;
    if (text->options & RTID_TEXT_POINTS) {
        take_point(text, &line, offset, length, rows, report);
        return pause;
    }

    double apart = timed && needed && text->next_label ? line.time - text->gathered[0] : 0;
    if (first < text->next_label || apart > text->row_span || -apart > text->row_span)
        end_labelled_row(text, RTID_FAULT_UNFINISHED, offset, length, rows, report);
    gather(text, &line);
    if (!needed) return pause; /* slower signals join the row that ends next */
    if (timed && !text->next_label) text->gathered[0] = line.time;
    text->next_label = last + 1;
    int whole = timed + text->next_label == text->required_columns && !(text->options & RTID_TEXT_OPEN_ENDED);
    if (!spread || whole) end_labelled_row(text, RTID_FAULT_MISSING, offset, length, rows, report);
    return pause;
}

RTID_API int rtid_text_columns(rtid_text *text, const uint8_t *kinds, int columns) {
    int cells = 0;
    if (columns > RTID_TEXT_MAX_COLUMNS || text->labels.count) return -1;
    for (int column = 0; column < columns; column++) cells += kinds[column] != RTID_COLUMN_IGNORED;
    if (!cells) return -1;
    text->required_columns = 0;
    for (int column = 0; column < columns; column++) {
        text->kinds[column] = kinds[column];
        text->hex_evidence[column] = 0;
        int optional = kinds[column] == RTID_COLUMN_SPARSE && !(text->options & RTID_TEXT_FULL_WIDTH);
        if (kinds[column] != RTID_COLUMN_IGNORED && !optional) text->required_columns = column + 1;
    }
    text->columns = columns;
    text->cells = cells;
    return 0;
}

RTID_API int rtid_text_init(rtid_text *text, const uint8_t *kinds, int columns, uint8_t separator,
                            uint8_t point, int options) {
    rtid_powers_init(&text->powers);
    text->separator = separator;
    text->point = point;
    text->options = options;
    text->labels.count = text->next_label = 0;
    text->after_cr = text->in_long_line = 0;
    text->hex_column = -1;
    text->lines = 0;
    return rtid_text_columns(text, kinds, columns);
}

RTID_API int rtid_text_label(rtid_text *text, const uint8_t *labels, size_t size, double row_span) {
    if (rtid_labels_init(&text->labels, labels, size)) return -1;
    int timed = text->columns - text->labels.count;
    int can_end_rows = text->options & RTID_TEXT_POINTS ? timed : text->required_columns > timed;
    if (timed < 0 || timed > 1 || text->cells != text->columns || !can_end_rows) {
        text->labels.count = 0;
        return -1;
    }
    text->needed_labels = 0;
    for (int column = timed; column < text->columns; column++)
        text->needed_labels += text->kinds[column] == RTID_COLUMN_NUMBER;
    text->row_span = row_span;
    start_labelled_row(text);
    return 0;
}

RTID_API void rtid_text_reject(const rtid_text *text, rtid_text_report *report) {
    note_fault(text, report, RTID_FAULT_TEXT, 0, report->offset, report->length);
}

RTID_API size_t rtid_text_capacity(const rtid_text *text, const uint8_t *bytes, size_t size) {
    size_t ends = 0,
           most = size / (size_t)(text->labels.count ? 1 : text->columns / TEXT_COLUMNS_PER_BYTE + 1);
    /* A byte-wide count vectorises best. */
    for (size_t start = 0; start < size; start += TEXT_COUNT_BLOCK) {
        size_t stop = size - start < TEXT_COUNT_BLOCK ? size : start + TEXT_COUNT_BLOCK;
        uint8_t count = 0;
        for (size_t i = start; i < stop; i++) count = (uint8_t)(count + is_line_end(bytes[i]));
        ends += count;
    }
    return (ends < most ? ends : most) + 1;
}

RTID_API int rtid_text_parse(rtid_text *text, const uint8_t *bytes, size_t size, double *rows,
                             rtid_text_report *report) {
    size_t offset = report->used;
    int pause = 0;
    while (offset < size && !pause) {
        if (text->after_cr && bytes[offset] == '\n') offset++;
        text->after_cr = 0;
        size_t length = (size_t)(find_line_end(bytes + offset, bytes + size) - (bytes + offset));
        if (length > RTID_TEXT_MAX_LINE && !text->in_long_line) {
            text->lines++;
            text->in_long_line = 1;
            note_fault(text, report, RTID_FAULT_LONG, 0, offset, RTID_TEXT_MAX_LINE);
        }
        if (offset + length == size) {
            if (text->in_long_line) offset = size;
            break;
        }
        if (!text->in_long_line) {
            text->lines++;
            pause = text->labels.count ? parse_labelled_line(text, bytes, offset, length, rows, report)
                                       : parse_line(text, bytes, offset, length, rows, report);
            if (pause) report->offset = offset, report->length = length;
        }
        text->in_long_line = 0;
        text->after_cr = bytes[offset + length] == '\r';
        offset += length + 1;
    }
    report->used = offset;
    return pause;
}
