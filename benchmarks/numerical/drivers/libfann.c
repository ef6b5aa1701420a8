/* Trains a network with two hidden layers of SIZE neurons to classify noisy copies of ten patterns. */
#include "floatfann.h"
#include "workload.h"

enum { INPUTS = 96, CLASSES = 10, EXAMPLES = 600, EPOCHS = 12 };

static fann_type patterns[CLASSES][INPUTS];

static void FANN_API make_example(unsigned number, unsigned inputs, unsigned outputs, fann_type *input,
                                  fann_type *output) {
    for (unsigned i = 0; i < inputs; i++) input[i] = patterns[number % CLASSES][i] + 2 * uniform();
    for (unsigned i = 0; i < outputs; i++) output[i] = i == number % CLASSES ? 1 : -1;
}

int main(int argc, char **argv) {
    int hidden = start_workload(argc, argv);
    for (int kind = 0; kind < CLASSES; kind++)
        for (int i = 0; i < INPUTS; i++) patterns[kind][i] = uniform();
    struct fann_train_data *data = fann_create_train_from_callback(EXAMPLES, INPUTS, CLASSES, make_example);
    struct fann *network = fann_create_standard(4, INPUTS, hidden, hidden, CLASSES);
    fann_set_activation_function_hidden(network, FANN_SIGMOID_SYMMETRIC);
    fann_set_activation_function_output(network, FANN_SIGMOID_SYMMETRIC);
    /* The library seeds its own weights from the system. */
    for (unsigned i = 0; i < network->total_connections; i++) network->weights[i] = uniform() / 10;

    for (int epoch = 0; epoch < EPOCHS; epoch++) printf("error %.9g\n", fann_train_epoch(network, data));
    printf("final error %.9g\n", fann_test_data(network, data));
    add_to_digest(network->weights, network->total_connections * sizeof(fann_type));
    print_digest("weights");
    return 0;
}
