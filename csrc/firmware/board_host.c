/* board.h on a computer, which counts neither instructions nor stack. */
#include "board.h"

#include <stdio.h>

int board_read(void *to, size_t bytes) {
    static FILE *file;
    if (!file) file = fopen("input.bin", "rb");
    return file && fread(to, bytes, 1, file) == 1;
}

void board_report(const char *name, uint64_t value) {
    printf("%s %016llx\n", name, (unsigned long long)value);
}
uint64_t board_ticks(void) { return 0; }
void board_calibrate(void) {}
void board_mark_stack(void) {}
size_t board_stack_used(void) { return 0; }
