// Adaptive binary arithmetic coding of skewed bytes, each bit predicted from those before it in its byte.
#include "../harness.h"

struct coder {
    uint32_t low, high, window;
    uint8_t *at;
    uint16_t chance_of_one[256];
};

static void start(struct coder *c, uint8_t *stream)
{
    *c = (struct coder){.high = ~0u, .at = stream};
    for (int node = 0; node < 256; node++)
        c->chance_of_one[node] = 2048;
}

static uint32_t boundary(const struct coder *c, int node)
{
    return c->low + (uint32_t)((uint64_t)(c->high - c->low) * c->chance_of_one[node] >> 12);
}

static int narrow(struct coder *c, int node, int bit, int writing)
{
    if (bit) {
        c->high = boundary(c, node);
        c->chance_of_one[node] += (4096 - c->chance_of_one[node]) >> 5;
    } else {
        c->low = boundary(c, node) + 1;
        c->chance_of_one[node] -= c->chance_of_one[node] >> 5;
    }
    for (; c->low >> 24 == c->high >> 24; c->low <<= 8, c->high = c->high << 8 | 255)
        if (writing)
            *c->at++ = c->low >> 24;
        else
            c->window = c->window << 8 | *c->at++;
    return 2 * node + bit;
}

int main(int argc, char **argv)
{
    int count = size_argument(argc, argv, 150000, 50000000);
    uint8_t *text = ALLOCATE(uint8_t, count), *packed = ALLOCATE(uint8_t, 2 * count + 16);
    for (int i = 0; i < count; i++)
        text[i] = 32 + random_below(1 + random_below(96));

    struct coder c;
    start(&c, packed);
    for (int i = 0; i < count; i++)
        for (int place = 7, node = 1; place >= 0; place--)
            node = narrow(&c, node, text[i] >> place & 1, 1);
    for (int shift = 24; shift >= 0; shift -= 8)
        *c.at++ = (uint8_t)(c.low >> shift);
    size_t length = c.at - packed;

    start(&c, packed);
    for (int k = 0; k < 4; k++)
        c.window = c.window << 8 | *c.at++;
    for (int i = 0; i < count; i++) {
        int node = 1;
        while (node < 256)
            node = narrow(&c, node, c.window <= boundary(&c, node), 0);
        check(node - 256 == text[i], "decoding restores the text");
    }
    print_checksum(checksum(0, packed, length));
    free(text);
    free(packed);
    return 0;
}
