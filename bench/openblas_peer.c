/* The Kalman update of rtid_ekf.h by OpenBLAS, on the upper triangle of P, which is the faster one. Every
 * prior is 1. */
#include <cblas.h>
#include <math.h>

/* `covariance` has rows of `stride` floats, and `product` is room for one. */
void peer_filter(float *weights, int count, const float *rows, const float *targets, int samples, float noise,
                 float drift, float *covariance, int stride, float *product) {
    openblas_set_num_threads(1);
    for (int n = 0; n < samples; n++) {
        const float *h = rows + n * stride, error = targets[n] - cblas_sdot(count, h, 1, weights, 1);
        for (int i = 0; i < count; i++)
            if (covariance[i * (stride + 1)] < 1) covariance[i * (stride + 1)] += drift;
        cblas_ssymv(CblasColMajor, CblasUpper, count, 1, covariance, stride, h, 1, 0, product, 1);
        const float variance = cblas_sdot(count, h, 1, product, 1) + noise;
        cblas_ssyr(CblasColMajor, CblasUpper, count, -1 / variance, product, 1, covariance, stride);
        cblas_saxpy(count, error / variance, product, 1, weights, 1);
    }
}
