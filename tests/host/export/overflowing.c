/* Drops five samples and a break, as if a slow call held the inbox, and saves. It then goes on, once directly
 * and once from that state, and writes both final states. */
#define MODEL_BACKLOG_ROWS 2
#include "model.c"

#include <math.h>
#include <stdio.h>

static unsigned char saved[MODEL_STATE_BYTES], ended[MODEL_STATE_BYTES];

static void feed(int first, int end) {
    for (int k = first; k < end; k++) {
        const double row[] = {sin(k / 50.0), cos(k / 50.0)};
        model_update(row);
    }
}

int main(void) {
    model_init();
    feed(0, 200);
    rtid_inbox_hold(&inbox);
    feed(200, 207);
    model_new_run();
    rtid_inbox_release(&inbox);
    if (!model_save(saved)) return 1;
    for (int again = 0; again < 2; again++) {
        if (again && !model_restore(saved, sizeof saved)) return 1;
        feed(207, 407);
        if (!model_save(ended)) return 1;
        fwrite(ended, 1, sizeof ended, stdout);
    }
    return 0;
}
