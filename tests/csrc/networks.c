/* Runs every function of rtid_mlp.h on the shapes that it reads, and prints a hash of the results for each.
 * A line of input is: bypass, hidden unit, output unit, slope, the count of layers, and their sizes. */
#define _POSIX_C_SOURCE 200112L
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "rtid_mlp.c"

enum { SAMPLES = 24, BLOCKS = 5, CACHE_LINE = 64 };

static size_t block_bytes[BLOCKS], blocks;

static void note(rtid_arena *arena, const char *type, size_t size, size_t size_32, size_t count) {
    (void)arena, (void)type, (void)size_32;
    block_bytes[blocks++] = size * count;
}

static float *floats(int count) { return calloc((size_t)count, sizeof(float)); }

/* Every few samples, one value is such as the guards look for. */
static void draw(float *values, int count, int sample, uint32_t *random) {
    static const float odd[] = {1e-20f, -0.0f, NAN, 2e15f, -INFINITY, 12.0f};
    for (int i = 0; i < count; i++) values[i] = sample == 1 ? 0.0f : rtid_random_signed(random);
    if (sample % 4 == 2) values[rtid_random(random) % (uint32_t)count] = odd[sample / 4];
}

static uint32_t run(const rtid_mlp_shape *shape) {
    const int inputs = shape->sizes[0], outputs = shape->sizes[shape->layers - 1];
    uint32_t hash = RTID_HASH_START, random = 1;
    rtid_visitor hasher = {rtid_hash_field, &hash};
    rtid_arena arena = {.note = note};
    rtid_mlp net;
    blocks = 0;
    rtid_mlp_place(&net, shape, &arena);
    /* Each block is an allocation of its own, so a sanitizer sees a step past any of them. */
    float **owned[BLOCKS] = {&net.weights, &net.activity, &net.deltas, &net.output, &net.output_delta};
    void *allocated[BLOCKS];
    const size_t offset = outputs % 2 ? 0 : CACHE_LINE / 2; /* an arena aligns to half a line */
    for (int i = 0; i < BLOCKS; i++) {
        if (posix_memalign(allocated + i, CACHE_LINE, offset + block_bytes[i])) exit(1);
        *owned[i] = memset((char *)allocated[i] + offset, 0, block_bytes[i]);
    }
    float *x = floats(inputs), *y = floats(outputs), *packed = floats(RTID_PACKED_ROOM(net.weight_count));
    rtid_mlp_randomize(&net, &random);
    for (int sample = 0; sample <= SAMPLES; sample++) {
        draw(x, inputs, sample % SAMPLES, &random);
        draw(y, outputs, sample < 2 ? sample : (sample + 1) % SAMPLES, &random);
        /* At the end, the last output's bias makes it diverge. */
        if (sample == SAMPLES) net.weights[rtid_mlp_padded_count(shape) - 8] = 2 * RTID_HUGE;
        float squared = rtid_mlp_descend(&net, x, y, 0.001f);
        rtid_visit_floats(&hasher, "", RTID_LEARNED, &squared, 1);
        if (squared < 0.0f) continue;
        for (int o = 0; o < outputs; o++) y[o] *= 0.001f;
        rtid_mlp_forward(&net, x);
        rtid_visit_floats(&hasher, "", RTID_LEARNED, net.output, outputs);
        rtid_mlp_correct(&net, y);
        rtid_mlp_forward(&net, x);
        rtid_mlp_gradient(&net, y, packed);
        rtid_visit_floats(&hasher, "", RTID_LEARNED, packed, RTID_PADDED(net.weight_count));
        rtid_mlp_add(&net, packed);
    }
    rtid_visit_floats(&hasher, "", RTID_LEARNED, net.weights, rtid_mlp_padded_count(shape));
    for (int i = 0; i < BLOCKS; i++) free(allocated[i]);
    free(x), free(y), free(packed);
    return hash;
}

int main(void) {
    int32_t sizes[RTID_MOST_LAYERS];
    rtid_mlp_shape shape = {0, sizes, 0, 0, 0.0f, 0};
    while (scanf("%d%d%d%f%d", &shape.bypass, &shape.hidden_unit, &shape.output_unit, &shape.slope,
                 &shape.layers) == 5) {
        for (int l = 0; l < shape.layers; l++)
            if (scanf("%d", sizes + l) != 1) return 1;
        printf("%08x\n", (unsigned)run(&shape));
    }
    return 0;
}
