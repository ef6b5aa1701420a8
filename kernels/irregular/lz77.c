// Dictionary compression of text with hash chains, at several efforts, and its decompression.
#include "../harness.h"

#define WINDOW 32768
#define HASH_BITS 13
#define SHORTEST 4
#define LONGEST (SHORTEST + 127)
#define WORDS 600

static int latest[1 << HASH_BITS], earlier[WINDOW];

static int remember(const uint8_t *text, int at)
{
    uint32_t four = text[at] | text[at + 1] << 8 | text[at + 2] << 16 | (uint32_t)text[at + 3] << 24;
    uint32_t bucket = four * 2654435761u >> (32 - HASH_BITS);
    earlier[at % WINDOW] = latest[bucket];
    latest[bucket] = at;
    return earlier[at % WINDOW];
}

// A byte below 128 is itself; a higher one is a match's length, followed by its distance.
static int compress(const uint8_t *text, int size, uint8_t *out, int effort)
{
    int written = 0;
    memset(latest, -1, sizeof latest);
    for (int at = 0; at < size;) {
        int limit = size - at < LONGEST ? size - at : LONGEST, best = 0, distance = 0;
        int candidate = limit >= SHORTEST ? remember(text, at) : -1;
        for (int tries = effort; tries > 0 && candidate >= 0 && at - candidate < WINDOW; tries--) {
            int length = 0;
            while (length < limit && text[candidate + length] == text[at + length])
                length++;
            if (length > best) {
                best = length;
                distance = at - candidate;
            }
            candidate = earlier[candidate % WINDOW];
        }
        if (best < SHORTEST) {
            out[written++] = text[at++];
            continue;
        }
        out[written++] = (uint8_t)(128 + best - SHORTEST);
        out[written++] = distance & 255;
        out[written++] = (uint8_t)(distance >> 8);
        for (at++; --best > 0; at++)
            if (at + SHORTEST <= size)
                remember(text, at);
    }
    return written;
}

static int decompress(const uint8_t *in, int size, uint8_t *text)
{
    uint8_t *out = text;
    for (const uint8_t *end = in + size; in < end;) {
        if (*in < 128) {
            *out++ = *in++;
        } else {
            const uint8_t *from = out - (in[1] | in[2] << 8);
            for (int left = in[0] - 128 + SHORTEST; left > 0; left--)
                *out++ = *from++;
            in += 3;
        }
    }
    return (int)(out - text);
}

int main(int argc, char **argv)
{
    int size = size_argument(argc, argv, 250000, 10000000);
    uint8_t *text = ALLOCATE(uint8_t, size), *packed = ALLOCATE(uint8_t, size), *back = ALLOCATE(uint8_t, size);
    for (int at = 0; at < size;) {
        uint64_t spelling = random_below(1 + random_below(WORDS));
        for (int left = 3 + (int)(spelling % 8); left > 0 && at < size; left--)
            text[at++] = left == 1 ? ' ' : 'a' + next_bits(&spelling) % 26;
    }

    uint64_t sum = 0;
    for (int effort = 1; effort <= 64; effort *= 2) {
        int packed_size = compress(text, size, packed, effort);
        check(size < 20000 || packed_size < size * 0.7, "text of few words shrinks");
        memset(back, 0, size);
        check(decompress(packed, packed_size, back) == size && !memcmp(back, text, size), "the text comes back");
        sum = checksum(sum, packed, packed_size);
    }
    print_checksum(sum);
    free(text);
    free(packed);
    free(back);
    return 0;
}
