/* FANN's incremental training, looped in C so that no call from Python is counted against it. */
#include <floatfann.h>

struct fann *peer_create(unsigned layers, const unsigned *sizes, float step) {
    struct fann *net = fann_create_standard_array(layers, sizes);
    fann_set_training_algorithm(net, FANN_TRAIN_INCREMENTAL);
    fann_set_train_error_function(net, FANN_ERRORFUNC_LINEAR);
    fann_set_activation_function_hidden(net, FANN_SIGMOID_SYMMETRIC);
    fann_set_activation_function_output(net, FANN_LINEAR);
    fann_set_activation_steepness_hidden(net, 1);
    fann_set_activation_steepness_output(net, 1);
    fann_set_learning_rate(net, step);
    fann_randomize_weights(net, -0.3f, 0.3f);
    return net;
}

void peer_train(struct fann *net, float *inputs, float *targets, int samples) {
    unsigned width = fann_get_num_input(net), outputs = fann_get_num_output(net);
    for (int i = 0; i < samples; i++) fann_train(net, inputs + i * width, targets + i * outputs);
}

void peer_predict(struct fann *net, float *inputs, float *predictions, int samples) {
    unsigned width = fann_get_num_input(net), outputs = fann_get_num_output(net);
    for (int i = 0; i < samples; i++) {
        const float *output = fann_run(net, inputs + i * width);
        for (unsigned o = 0; o < outputs; o++) *predictions++ = output[o];
    }
}
