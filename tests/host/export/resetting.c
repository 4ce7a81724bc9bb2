/* Restores the state that input.bin starts with, if it is one, learns the rows after it, and reports its own.
 */
#include "board.h"
#include "model.h"

static uint32_t state[MODEL_STATE_BYTES / 4];

int main(void) {
    double row[MODEL_CHANNELS];
    board_read(state, sizeof state);
    const int restored = model_restore(state, sizeof state);
    if (!restored) model_init();
    while (board_read(row, sizeof row)) model_update(row);
    board_report("restored", (uint64_t)restored);
    board_report("fingerprint", model_fingerprint());
    if (!model_save(state)) return 1;
    for (size_t i = 0; i < sizeof state / 4; i++) board_report("word", state[i]);
    return 0;
}
