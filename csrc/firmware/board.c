/* The part of board.h that all processors share, over semihosting. */
#include "board.h"

enum { OPEN = 0x01, WRITE_TEXT = 0x04, READ = 0x06, EXIT_WITH_STATUS = 0x20, APPLICATION_EXIT = 0x20026 };

#define UNTOUCHED 0xA5C3E187u

extern uint32_t board_data_image[], board_data[], board_zeroed[], board_free[];
static uint32_t *marked;

int main(void);

static void stop(int status) {
    const uintptr_t reason[] = {APPLICATION_EXIT, (uintptr_t)status};
    for (;;) board_semihost(EXIT_WITH_STATUS, reason);
}

void board_start(void) {
    const uint32_t *from = board_data_image;
    for (uint32_t *to = board_data; to != board_free; to++)
        *to = (uintptr_t)to < (uintptr_t)board_zeroed ? *from++ : 0;
    stop(main());
}

void board_fault(void) {
    board_semihost(WRITE_TEXT, "the processor faulted\n");
    stop(3);
}

int board_read(void *to, size_t bytes) {
    static const char name[] = "input.bin";
    static uintptr_t file;
    const uintptr_t opening[] = {(uintptr_t)name, 1 /* "rb" */, sizeof name - 1};
    if (!file) file = board_semihost(OPEN, opening);
    const uintptr_t reading[] = {file, (uintptr_t)to, bytes};
    return board_semihost(READ, reading) == 0;
}

void board_report(const char *name, uint64_t value) {
    static char digits[] = " 0123456789abcdef\n";
    for (int i = 16; i > 0; i--, value >>= 4) digits[i] = "0123456789abcdef"[value & 15];
    board_semihost(WRITE_TEXT, name);
    board_semihost(WRITE_TEXT, digits);
}

void board_mark_stack(void) {
    marked = board_stack_pointer();
    for (volatile uint32_t *word = board_free; word != marked; word++) *word = UNTOUCHED;
}

size_t board_stack_used(void) {
    const volatile uint32_t *word = board_free;
    if (*word != UNTOUCHED) board_fault(); /* the stack has run into the data */
    while (word != marked && *word == UNTOUCHED) word++;
    return (size_t)(marked - word) * sizeof *word;
}
