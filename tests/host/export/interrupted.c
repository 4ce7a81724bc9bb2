/* SysTick updates the model from input.bin, while the main loop reads its estimates as fast as it can. */
#include "board.h"
#include "model.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define VECTOR_TABLE REGISTER(0xE000ED08u)
#define SYSTICK_CONTROL REGISTER(0xE000E010u)
#define SYSTICK_RELOAD REGISTER(0xE000E014u)
#define SYSTICK_VALUE REGISTER(0xE000E018u)
#define PERIOD 300007u /* ticks; about 94,000 instructions */
#define ROWS 600

static double rows[ROWS][MODEL_CHANNELS];
static volatile uint32_t given, refused;
static void (*vectors[16])(void) __attribute__((aligned(512)));
static uint32_t state[MODEL_STATE_BYTES / 4];

static void on_tick(void) {
    if (given == ROWS) return;
    refused += !model_update(rows[given]);
    given++;
}

int main(void) {
    board_read(rows, sizeof rows);
    model_init();
    vectors[2] = vectors[3] = board_fault, vectors[15] = on_tick;
    VECTOR_TABLE = (uint32_t)vectors;
    SYSTICK_RELOAD = PERIOD, SYSTICK_VALUE = 0;
    while (given < ROWS) {
        union {
            model_estimate each[MODEL_PARAMETERS];
            uint32_t words[MODEL_PARAMETERS][3];
        } found;
        uint32_t sum = 0;
        const uint32_t before = given;
        model_estimates(found.each);
        const uint32_t after = given;
        for (int i = 0; i < MODEL_PARAMETERS; i++) sum += found.words[i][0] + found.words[i][1];
        board_report("before", before), board_report("sum", sum), board_report("after", after);
    }
    SYSTICK_CONTROL = 0;
    board_report("fingerprint", model_fingerprint());
    board_report("events", model_events());
    board_report("refused", refused);
    model_update(rows[ROWS - 1]); /* a loss is counted at the row after it */
    if (!model_save(state)) return 1;
    for (size_t i = 0; i < sizeof state / 4; i++) board_report("word", state[i]);
    return 0;
}
