/* Reports the feedforward of each motion in input.bin, and its cost. It never calls init. */
#include "board.h"
#include "model.h"

int main(void) {
    float motion[3][MODEL_AXES];
    union {
        float values[MODEL_AXES];
        uint32_t bits[MODEL_AXES];
    } inputs;
    uint64_t start = board_ticks();
    const uint64_t overhead = board_ticks() - start;
    start = board_ticks();
    board_calibrate();
    board_report("calibration", board_ticks() - start - overhead);
    while (board_read(motion, sizeof motion)) {
        start = board_ticks();
        const int finite = model_feedforward(motion[0], motion[1], motion[2], inputs.values);
        board_report("ticks", board_ticks() - start - overhead);
        board_report("finite", (uint64_t)finite);
        for (int a = 0; a < MODEL_AXES; a++) board_report("input", inputs.bits[a]);
    }
    return 0;
}
