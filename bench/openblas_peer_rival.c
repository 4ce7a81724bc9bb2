/* The loop of openblas_peer.c around rtid's own Kalman update, which Python reaches only inside a network. */
#include "rtid_ekf.c"

/* With null memory it only measures. Returns the bytes that it takes. */
size_t rival_place(unsigned char *memory, int count) {
    rtid_arena arena = {memory, (sizeof(rtid_ekf) + 63) / 64 * 64};
    rtid_ekf measured, *ekf = memory ? (rtid_ekf *)memory : &measured;
    rtid_ekf_place(ekf, count, &arena);
    if (memory) rtid_fill(ekf->priors, 1, count), rtid_ekf_reset(ekf);
    return arena.used;
}

void peer_filter(float *weights, int count, float *rows, const float *targets, int samples, float noise,
                 float drift, rtid_ekf *ekf, int stride) {
    for (int n = 0; n < samples; n++) {
        float *h = rows + n * stride, error = targets[n] - rtid_dot(h, weights, RTID_PADDED(count));
        rtid_add_scaled(weights, 1, rtid_ekf_update(ekf, h, error, noise, drift), RTID_PADDED(count));
    }
}
