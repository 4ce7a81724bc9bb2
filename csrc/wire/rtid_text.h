/* Delimited or labelled text to rows of float64, in bulk. Any split of the bytes gives the same rows.
 *
 * A line is blank, a row, a damaged row (NaN where it cannot be trusted) or rejected (no row). */
#ifndef RTID_TEXT_H
#define RTID_TEXT_H

#include "rtid_labels.h"

#define RTID_TEXT_MAX_COLUMNS 1024
#define RTID_TEXT_MAX_LINE 65535
#define RTID_TEXT_MAX_FAULTS 16

/* What a column holds. Each kind but the last fills one cell of a row. */
enum {
    RTID_COLUMN_NUMBER = 'n',
    RTID_COLUMN_SPARSE = 's', /* a number, or nothing without that being a fault */
    RTID_COLUMN_SPAN = 'd',   /* text for the caller to read; the cell is offset * 65536 + length */
    RTID_COLUMN_IGNORED = '-'
};

enum {
    RTID_FAULT_TEXT = 1,  /* rejected: not a row of numbers */
    RTID_FAULT_LONG,      /* rejected: longer than RTID_TEXT_MAX_LINE */
    RTID_FAULT_WIDTH,     /* damaged: `detail` fields instead of one per column */
    RTID_FAULT_MISSING,   /* damaged: column `detail` is empty, nan, inf or the like */
    RTID_FAULT_WORD,      /* damaged: column `detail` is not a number */
    RTID_FAULT_UNFINISHED /* damaged: the line starts a row, and the one before it lacks column `detail` */
};

enum {
    RTID_TEXT_NOISY = 1,        /* one garbled field invalidates its whole row */
    RTID_TEXT_NAN_IS_EMPTY = 2, /* in a sparse column, nan, null and the like are no fault */
    RTID_TEXT_SPREAD = 4,       /* a labelled row takes several lines */
    RTID_TEXT_OPEN_ENDED = 8,   /* such a row goes on until the next one starts */
    RTID_TEXT_TELEPLOT = 16,    /* only lines that start with ">" hold values */
    RTID_TEXT_POINTS = 32,      /* each labelled line is a row, with its own time and any of the labels */
    RTID_TEXT_FULL_WIDTH = 64   /* a row may not leave out the sparse fields at its end */
};

/* Why the parser has paused. */
enum {
    RTID_PAUSE_TEXT = 1, /* the line is no row: it may be a header, or else is for rtid_text_reject */
    RTID_PAUSE_STRAYS    /* the line was read, and has words that are no label */
};

typedef struct {
    int kind, detail;
    uint64_t line;         /* from 1 */
    size_t row;            /* the damaged row, or the row after the rejected line */
    size_t offset, length; /* of the line, in the bytes of this call */
} rtid_text_fault;

typedef struct {
    size_t used; /* the caller passes the bytes after these again, ahead of the next ones */
    size_t rows, rejected, damaged;
    int fault_count; /* only the first faults are described; all are counted */
    rtid_text_fault faults[RTID_TEXT_MAX_FAULTS];
    size_t offset, length; /* of the line that caused a pause */
} rtid_text_report;

typedef struct {
    rtid_powers powers;
    uint8_t kinds[RTID_TEXT_MAX_COLUMNS];
    uint8_t hex_evidence[RTID_TEXT_MAX_COLUMNS];
    uint8_t separator, point;
    int columns, cells, required_columns;
    int options, after_cr, in_long_line;
    int hex_column; /* the first column that has turned out to be hexadecimal, or -1 */
    uint64_t lines;

    rtid_labels labels; /* none, for delimited text */
    double gathered[RTID_LABELS_MAX + 1];
    int needed_labels; /* those that are not sparse */
    int next_label;    /* 0 between rows */
    double row_span;   /* Teleplot's points share no row if their times differ by more */
} rtid_text;

/* A `separator` of ' ' means any run of spaces and tabs. With a `point` of 0, the first decimal mark
 * that appears holds from then on. Returns 0, or -1 if the columns are too many or fill no cell. */
RTID_API int rtid_text_init(rtid_text *text, const uint8_t *kinds, int columns, uint8_t separator,
                            uint8_t point, int options);

/* Gives delimited text other columns, between two calls of rtid_text_parse. Returns as rtid_text_init. */
RTID_API int rtid_text_columns(rtid_text *text, const uint8_t *kinds, int columns);

/* Makes the columns labelled; see rtid_labels_init. One column more than labels, in front, takes
 * Teleplot's time. Where a row takes several lines and is not open-ended, sparse columns come last.
 * Returns 0, or -1 if labels and columns do not match. */
RTID_API int rtid_text_label(rtid_text *text, const uint8_t *labels, size_t size, double row_span);

/* The most rows that these bytes can give, with one to spare as working space. */
RTID_API size_t rtid_text_capacity(const rtid_text *text, const uint8_t *bytes, size_t size);

/* Parses whole lines from `report->used` on, so a report starts as zeros. Returns a reason to pause,
 * after which the same call goes on, or 0 with at most RTID_TEXT_MAX_LINE bytes unused. `rows` holds
 * rtid_text_capacity() * cells values. */
RTID_API int rtid_text_parse(rtid_text *text, const uint8_t *bytes, size_t size, double *rows,
                             rtid_text_report *report);

/* Counts the line of the last pause as rejected. */
RTID_API void rtid_text_reject(const rtid_text *text, rtid_text_report *report);

#endif
