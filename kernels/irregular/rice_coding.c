// Rice coding of the differences between audio samples, through a bit writer and a bit reader.
#include "../harness.h"

struct bits {
    uint8_t *at;
    uint64_t held;
    int count;
};

static void put(struct bits *stream, uint32_t value, int width)
{
    stream->held = stream->held << width | value;
    for (stream->count += width; stream->count >= 8; stream->count -= 8)
        *stream->at++ = (uint8_t)(stream->held >> (stream->count - 8));
}

static uint32_t get(struct bits *stream, int width)
{
    for (; stream->count < width; stream->count += 8)
        stream->held = stream->held << 8 | *stream->at++;
    stream->count -= width;
    return stream->held >> stream->count & ((1u << width) - 1);
}

static uint32_t fold(int value) { return value < 0 ? -2 * value - 1 : 2 * value; }
static int unfold(uint32_t code) { return code & 1 ? -(int)(code / 2) - 1 : (int)(code / 2); }

static size_t encode(const int16_t *samples, int count, int low_bits, uint8_t *packed)
{
    struct bits stream = {packed, 0, 0};
    for (int i = 0; i < count; i++) {
        uint32_t code = fold(samples[i] - (i ? samples[i - 1] : 0));
        put(&stream, 1, (code >> low_bits) + 1);
        put(&stream, code & ((1u << low_bits) - 1), low_bits);
    }
    put(&stream, 0, 7);
    return stream.at - packed;
}

static void decode(uint8_t *packed, int count, int low_bits, int16_t *samples)
{
    struct bits stream = {packed, 0, 0};
    for (int i = 0, level = 0; i < count; i++) {
        uint32_t high = 0;
        while (!get(&stream, 1))
            high++;
        samples[i] = level += unfold(high << low_bits | get(&stream, low_bits));
    }
}

int main(int argc, char **argv)
{
    enum { SAMPLES = 30000 };
    int passes = size_argument(argc, argv, 40, 100000);
    static int16_t samples[SAMPLES], restored[SAMPLES];
    static uint8_t packed[4 * SAMPLES];
    for (int i = 1; i < SAMPLES; i++)
        samples[i] = samples[i - 1] * 7 / 8 + random_below(121) - 60;

    uint64_t sum = 0;
    for (int pass = 0; pass < passes; pass++) {
        int low_bits = 4 + pass % 4;
        size_t length = encode(samples, SAMPLES, low_bits, packed);
        sum = checksum(sum, packed, length);
        decode(packed, SAMPLES, low_bits, restored);
        check(!memcmp(samples, restored, sizeof samples), "decoding restores the samples");
    }
    print_checksum(sum);
    return 0;
}
