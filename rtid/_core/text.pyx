"""The bulk parser for delimited and labelled text."""

cimport numpy as cnp
from libc.stdint cimport uint8_t, uint64_t

cnp.import_array()

cdef extern from "rtid_text.h" nogil:
    enum:
        RTID_TEXT_MAX_COLUMNS, RTID_TEXT_MAX_LINE, RTID_TEXT_MAX_FAULTS
        RTID_FAULT_TEXT, RTID_FAULT_LONG, RTID_FAULT_WIDTH, RTID_FAULT_MISSING, RTID_FAULT_WORD
        RTID_FAULT_UNFINISHED, RTID_LABELS_MAX, RTID_LABELS_MAX_BYTES
        RTID_TEXT_NOISY, RTID_TEXT_STAMPED, RTID_TEXT_PADDED, RTID_TEXT_SPREAD, RTID_TEXT_TELEPLOT

    ctypedef struct rtid_text_fault:
        int kind, detail
        uint64_t line
        size_t row, offset, length

    ctypedef struct rtid_text_report:
        size_t used, rows, rejected, damaged
        int fault_count
        rtid_text_fault faults[RTID_TEXT_MAX_FAULTS]

    ctypedef struct rtid_text:
        int cells, hex_column, next_label
        uint64_t lines

    int rtid_text_init(rtid_text *, const uint8_t *, int, uint8_t, uint8_t, int)
    int rtid_text_label(rtid_text *, const uint8_t *, size_t)
    int rtid_text_wrap(rtid_text *, const uint8_t *, size_t, uint8_t)
    size_t rtid_text_capacity(const rtid_text *, const uint8_t *, size_t)
    void rtid_text_parse(rtid_text *, const uint8_t *, size_t, double *, rtid_text_report *)

MAX_COLUMNS = RTID_TEXT_MAX_COLUMNS
MAX_LINE = RTID_TEXT_MAX_LINE
MAX_LABELS = RTID_LABELS_MAX
MAX_LABEL_BYTES = RTID_LABELS_MAX_BYTES

NOISY = RTID_TEXT_NOISY
STAMPED = RTID_TEXT_STAMPED
PADDED = RTID_TEXT_PADDED
SPREAD = RTID_TEXT_SPREAD
TELEPLOT = RTID_TEXT_TELEPLOT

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
        self, str kinds not None, str separator not None, str point not None, int options, bytes labels=b""
    ):
        cdef bytes codes = kinds.encode("ascii")
        cdef uint8_t mark = ord(point) if point else 0
        if kinds.strip("nsd-") or rtid_text_init(&self.text, codes, len(codes), ord(separator), mark, options):
            raise ValueError(f"need 1 to {MAX_COLUMNS} columns of the kinds n, s, d and -")
        if labels and rtid_text_label(&self.text, labels, len(labels)):
            raise ValueError("the labels do not match the columns")
        self.parsed = self.tail = b""

    def wrap(self, bytes opening not None, bytes closing not None):
        if len(closing) > 1 or rtid_text_wrap(&self.text, opening, len(opening), closing[0] if closing else 0):
            raise ValueError("the text around a row is too long")

    def feed(self, bytes data not None):
        self.parsed = self.tail + data
        cdef const uint8_t *start = self.parsed
        cdef size_t size = len(self.parsed)
        cdef cnp.npy_intp shape[2]
        shape[0] = rtid_text_capacity(&self.text, start, size)
        shape[1] = self.text.cells
        cdef cnp.ndarray rows = cnp.PyArray_EMPTY(2, shape, cnp.NPY_FLOAT64, 0)
        cdef double *cells = <double *>cnp.PyArray_DATA(rows)
        with nogil:
            rtid_text_parse(&self.text, start, size, cells, &self.report)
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
