"""The bulk parser for delimited and labelled text."""

cimport numpy as cnp
from libc.math cimport INFINITY
from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memset

cnp.import_array()

cdef extern from "rtid_text.h" nogil:
    enum:
        RTID_TEXT_MAX_COLUMNS, RTID_TEXT_MAX_LINE, RTID_TEXT_MAX_FAULTS
        RTID_FAULT_TEXT, RTID_FAULT_LONG, RTID_FAULT_WIDTH, RTID_FAULT_MISSING, RTID_FAULT_WORD
        RTID_FAULT_UNFINISHED, RTID_LABELS_MAX, RTID_LABELS_MAX_BYTES
        RTID_TEXT_NOISY, RTID_TEXT_NAN_IS_EMPTY, RTID_TEXT_SPREAD, RTID_TEXT_OPEN_ENDED, RTID_TEXT_TELEPLOT
        RTID_TEXT_POINTS, RTID_TEXT_FULL_WIDTH, RTID_PAUSE_TEXT

    ctypedef struct rtid_text_fault:
        int kind, detail
        uint64_t line
        size_t row, offset, length

    ctypedef struct rtid_text_report:
        size_t used, rows, rejected, damaged, offset, length
        int fault_count
        rtid_text_fault faults[RTID_TEXT_MAX_FAULTS]

    ctypedef struct rtid_text:
        int cells, hex_column, next_label
        uint64_t lines

    int rtid_text_init(rtid_text *, const uint8_t *, int, uint8_t, uint8_t, int)
    int rtid_text_columns(rtid_text *, const uint8_t *, int)
    int rtid_text_label(rtid_text *, const uint8_t *, size_t, double)
    size_t rtid_text_capacity(const rtid_text *, const uint8_t *, size_t)
    int rtid_text_parse(rtid_text *, const uint8_t *, size_t, double *, rtid_text_report *)
    void rtid_text_reject(const rtid_text *, rtid_text_report *)

MAX_COLUMNS = RTID_TEXT_MAX_COLUMNS
MAX_LINE = RTID_TEXT_MAX_LINE
MAX_FAULTS = RTID_TEXT_MAX_FAULTS
MAX_LABELS = RTID_LABELS_MAX
MAX_LABEL_BYTES = RTID_LABELS_MAX_BYTES

NOISY = RTID_TEXT_NOISY
NAN_IS_EMPTY = RTID_TEXT_NAN_IS_EMPTY
SPREAD = RTID_TEXT_SPREAD
OPEN_ENDED = RTID_TEXT_OPEN_ENDED
TELEPLOT = RTID_TEXT_TELEPLOT
POINTS = RTID_TEXT_POINTS
FULL_WIDTH = RTID_TEXT_FULL_WIDTH

cdef dict FAULT_NAMES = {
    RTID_FAULT_TEXT: "text",
    RTID_FAULT_LONG: "long",
    RTID_FAULT_WIDTH: "width",
    RTID_FAULT_MISSING: "missing",
    RTID_FAULT_WORD: "word",
    RTID_FAULT_UNFINISHED: "unfinished",
}


cdef class TextParser:
    cdef rtid_text text
    cdef rtid_text_report report
    cdef readonly bytes parsed, tail

    def __cinit__(
        self,
        str kinds not None,
        str separator not None,
        str point not None,
        int options,
        bytes labels=b"",
        double row_span=INFINITY,
    ):
        cdef bytes codes = kinds.encode("ascii")
        cdef uint8_t mark = ord(point) if point else 0
        if kinds.strip("nsd-") or rtid_text_init(&self.text, codes, len(codes), ord(separator), mark, options):
            raise ValueError(f"need 1 to {MAX_COLUMNS} columns of the kinds n, s, d and -")
        if labels and rtid_text_label(&self.text, labels, len(labels), row_span):
            raise ValueError("the labels do not match the columns")
        self.parsed = self.tail = b""

    def set_columns(self, str kinds not None):
        cdef bytes codes = kinds.encode("ascii")
        if kinds.strip("nsd-") or rtid_text_columns(&self.text, codes, len(codes)):
            raise ValueError(f"need 1 to {MAX_COLUMNS} columns of the kinds n, s, d and -")

    def feed(self, bytes data not None, listen=None):
        self.parsed = self.tail + data
        cdef const uint8_t *start = self.parsed
        cdef size_t size = len(self.parsed)
        cdef cnp.npy_intp shape[2]
        shape[0] = rtid_text_capacity(&self.text, start, size)
        shape[1] = self.text.cells
        cdef cnp.ndarray rows = cnp.PyArray_EMPTY(2, shape, cnp.NPY_FLOAT64, 0)
        cdef double *cells = <double *>cnp.PyArray_DATA(rows)
        cdef int pause
        memset(&self.report, 0, sizeof(self.report))
        while True:
            with nogil:
                pause = rtid_text_parse(&self.text, start, size, cells, &self.report)
            if not pause:
                break
            line = self.parsed[self.report.offset:self.report.offset + self.report.length]
            answer = listen(line, self.text.lines, self.report.rows) if listen else "unknown"
            if answer == "stop":
                break
            if answer == "unknown" and pause == RTID_PAUSE_TEXT:
                rtid_text_reject(&self.text, &self.report)
        self.tail = self.parsed[self.report.used:]

        cdef rtid_text_fault fault
        faults = []
        for index in range(self.report.fault_count):
            fault = self.report.faults[index]
            line = self.parsed[fault.offset:fault.offset + fault.length]
            faults.append((FAULT_NAMES[fault.kind], fault.detail, fault.line, fault.row, line))
        return rows[:self.report.rows], faults, self.report.rejected, self.report.damaged

    @property
    def lines(self):
        return self.text.lines

    @property
    def in_row(self):
        return self.text.next_label > 0

    @property
    def hex_column(self):
        return self.text.hex_column if self.text.hex_column >= 0 else None
