// Huffman coding of blocks of skewed bytes: counting, tree building, bit packing and decoding.
#include "../harness.h"

enum { SYMBOLS = 96, NODES = 2 * SYMBOLS - 1, ROOT = NODES - 1, PASSES = 24 };

struct code {
    struct {
        uint32_t weight;
        int16_t child[2];
        int depth;
        uint64_t bits;
    } node[NODES];
};

static void build_code(struct code *code, const uint8_t *data, size_t size)
{
    char joined[NODES] = {0};
    for (int n = 0; n < NODES; n++)
        code->node[n].weight = n < SYMBOLS;
    for (size_t i = 0; i < size; i++)
        code->node[data[i]].weight++;
    for (int parent = SYMBOLS; parent < NODES; parent++) {
        for (int side = 0; side < 2; side++) {
            int lightest = -1;
            for (int n = 0; n < parent; n++)
                if (!joined[n] && (lightest < 0 || code->node[n].weight < code->node[lightest].weight))
                    lightest = n;
            joined[lightest] = 1;
            code->node[parent].child[side] = (int16_t)lightest;
            code->node[parent].weight += code->node[lightest].weight;
        }
    }
    code->node[ROOT].depth = 0;
    code->node[ROOT].bits = 0;
    for (int parent = ROOT; parent >= SYMBOLS; parent--) {
        for (int side = 0; side < 2; side++) {
            int child = code->node[parent].child[side], depth = code->node[parent].depth;
            code->node[child].depth = depth + 1;
            code->node[child].bits = code->node[parent].bits | (uint64_t)side << depth;
        }
    }
}

static size_t encode(const struct code *code, const uint8_t *data, size_t size, uint8_t *out)
{
    uint64_t pending = 0;
    size_t written = 0;
    int count = 0;
    for (size_t i = 0; i < size; i++) {
        pending |= code->node[data[i]].bits << count;
        for (count += code->node[data[i]].depth; count >= 8; count -= 8, pending >>= 8)
            out[written++] = (uint8_t)pending;
    }
    out[written++] = (uint8_t)pending;
    return written;
}

static void decode(const struct code *code, const uint8_t *in, uint8_t *data, size_t size)
{
    for (size_t i = 0, bit = 0; i < size; i++) {
        int n = ROOT;
        for (; n >= SYMBOLS; bit++)
            n = code->node[n].child[in[bit / 8] >> bit % 8 & 1];
        data[i] = (uint8_t)n;
    }
}

static void check_near_entropy(const struct code *code)
{
    double entropy = 0, mean_length = 0;
    for (int s = 0; s < SYMBOLS; s++) {
        double share = (double)code->node[s].weight / code->node[ROOT].weight;
        entropy -= share * log2(share);
        mean_length += share * code->node[s].depth;
    }
    check_close(mean_length, entropy + 0.5, 0.5, "the code is within a bit of the entropy");
}

int main(int argc, char **argv)
{
    static struct code code;
    int size = size_argument(argc, argv, 60000, 3000000);
    uint8_t *data = ALLOCATE(uint8_t, size), *back = ALLOCATE(uint8_t, size);
    uint8_t *packed = ALLOCATE(uint8_t, 2 * size + 8);
    for (int i = 0; i < size; i++)
        data[i] = (uint8_t)random_below(1 + random_below(1 + random_below(SYMBOLS)));

    uint64_t sum = 0;
    for (int pass = 0; pass < PASSES; pass++) {
        int skipped = pass % size, length = size - skipped;
        build_code(&code, data + skipped, length);
        size_t packed_size = encode(&code, data + skipped, length, packed);
        decode(&code, packed, back, length);
        check(memcmp(back, data + skipped, length) == 0, "decoding restores the block");
        check_near_entropy(&code);
        sum = checksum(sum, packed, packed_size);
    }
    print_checksum(sum);
    free(data);
    free(back);
    free(packed);
    return 0;
}
