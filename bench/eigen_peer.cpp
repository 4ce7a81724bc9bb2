// Stochastic gradient descent in Eigen, for the one shape that -DSIZES=2,15,10,1 names. Layers are padded to
// vectors of -DLANES floats, so that no loop has a scalar tail. compiled_peers.py describes the layout.
#define EIGEN_NO_DEBUG
#include <Eigen/Core>

template <int Size> using Vector = Eigen::Matrix<float, Size, 1>;
template <int Rows, int Columns> using Weights = Eigen::Map<Eigen::Matrix<float, Rows, Columns>, 4 * LANES>;

constexpr int padded(int count) { return (count + LANES - 1) / LANES * LANES; }

// Each call runs one layer and those after it, updates them, and returns the error at its own input.
template <bool First, int Inputs, int Units, int... Later, class Input>
EIGEN_ALWAYS_INLINE Vector<padded(Inputs)> update(float *__restrict memory, const Input &x,
                                                  const float *target, float step) {
    Vector<padded(Inputs)> back = Vector<padded(Inputs)>::Zero();
    if constexpr (sizeof...(Later) == 0) {
        Weights<padded(Inputs) + LANES, Units> weights(memory);
        for (int o = 0; o < Units; o++) {
            auto row = weights.col(o).template head<padded(Inputs)>();
            const float error = step * (target[o] - weights(padded(Inputs), o) - row.dot(x));
            back += error * row;
            row += error * x;
            weights(padded(Inputs), o) += error;
        }
    } else {
        Weights<padded(Units), Inputs + 1> weights(memory);
        // Two chains of sums for a narrow layer. Written out, this beats Eigen's own product.
        Vector<padded(Units)> y = weights.col(Inputs);
        if constexpr (Units <= 32) {
            Vector<padded(Units)> odd = x[0] * weights.col(0);
            for (int i = 1; i + 1 < Inputs; i += 2)
                y += x[i] * weights.col(i), odd += x[i + 1] * weights.col(i + 1);
            if (Inputs % 2 == 0) y += x[Inputs - 1] * weights.col(Inputs - 1);
            y += odd;
        } else {
            for (int i = 0; i < Inputs; i++) y += x[i] * weights.col(i);
        }
        y = y.array().tanh();
        const Vector<padded(Units)> delta =
            update<false, Units, Later...>(memory + weights.size(), y, target, step).array() *
            (1 - y.array().square());
        for (int i = 0; i < Inputs; i++) {
            if (!First) back[i] = weights.col(i).dot(delta);
            weights.col(i) += x[i] * delta;
        }
        weights.col(Inputs) += delta;
    }
    return back;
}

extern "C" __attribute__((flatten)) void peer_train(float *__restrict weights, const float *inputs,
                                                    const float *targets, int samples, float step) {
    constexpr int sizes[] = {SIZES}, outputs = sizes[sizeof sizes / sizeof *sizes - 1];
    for (int i = 0; i < samples; i++)
        update<true, SIZES>(weights, Eigen::Map<const Vector<sizes[0]>>(inputs + i * sizes[0]),
                            targets + i * outputs, step);
}
