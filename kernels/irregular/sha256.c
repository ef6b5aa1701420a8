// SHA-256 of a message, many times over, with each digest written back into the message.
#include "../harness.h"

#define ROUNDS 100
#define ROTATE(x, n) ((x) >> (n) | (x) << (32 - (n)))

static uint32_t initial[8], constants[64];

// The standard defines these as the first fractional bits of the roots of primes.
static void derive_constants(void)
{
    for (int candidate = 2, found = 0; found < 64; candidate++) {
        int divisor = 2;
        while (candidate % divisor)
            divisor++;
        if (divisor < candidate)
            continue;
        if (found < 8)
            initial[found] = (uint32_t)(uint64_t)(sqrt(candidate) * 4294967296.0);
        constants[found++] = (uint32_t)(uint64_t)(cbrt(candidate) * 4294967296.0);
    }
}

static void absorb(uint32_t state[8], const uint8_t block[64])
{
    uint32_t w[64];
    for (int t = 0; t < 16; t++, block += 4)
        w[t] = (uint32_t)block[0] << 24 | block[1] << 16 | block[2] << 8 | block[3];
    for (int t = 16; t < 64; t++) {
        uint32_t far = w[t - 15], near = w[t - 2];
        w[t] = w[t - 16] + (ROTATE(far, 7) ^ ROTATE(far, 18) ^ far >> 3) + w[t - 7] +
               (ROTATE(near, 17) ^ ROTATE(near, 19) ^ near >> 10);
    }
    uint32_t a = state[0], b = state[1], c = state[2], d = state[3];
    uint32_t e = state[4], f = state[5], g = state[6], h = state[7];
    for (int t = 0; t < 64; t++) {
        uint32_t chosen = (e & f) | (~e & g), majority = (a & b) | (c & (a | b));
        uint32_t mixed = h + (ROTATE(e, 6) ^ ROTATE(e, 11) ^ ROTATE(e, 25)) + chosen + constants[t] + w[t];
        h = g, g = f, f = e, e = d + mixed;
        d = c, c = b, b = a;
        a = mixed + majority + (ROTATE(a, 2) ^ ROTATE(a, 13) ^ ROTATE(a, 22));
    }
    const uint32_t result[8] = {a, b, c, d, e, f, g, h};
    for (int i = 0; i < 8; i++)
        state[i] += result[i];
}

static void hash(const uint8_t *message, size_t length, uint32_t digest[8])
{
    memcpy(digest, initial, sizeof initial);
    size_t rest = length % 64, padded = rest < 56 ? 64 : 128;
    for (size_t at = 0; at < length - rest; at += 64)
        absorb(digest, message + at);
    uint8_t tail[128] = {0};
    memcpy(tail, message + length - rest, rest);
    tail[rest] = 0x80;
    for (int i = 0; i < 8; i++)
        tail[padded - 1 - i] = (uint8_t)((uint64_t)length * 8 >> 8 * i);
    for (size_t at = 0; at < padded; at += 64)
        absorb(digest, tail + at);
}

int main(int argc, char **argv)
{
    int length = size_argument(argc, argv, 80000, 5000000);
    uint8_t *message = ALLOCATE(uint8_t, length);
    for (int i = 0; i < length; i++)
        message[i] = random_bits() >> 24;
    derive_constants();

    uint32_t digest[8];
    for (int round = 0; round < ROUNDS; round++) {
        hash(message, length, digest);
        for (int i = 0; i < 8; i++)
            message[digest[i] % length] ^= digest[i] >> 24;
    }

    uint8_t letters[1000];
    uint32_t known[8];
    hash((const uint8_t *)"abc", 3, known);
    check(known[0] == 0xba7816bf && known[7] == 0xf20015ad, "the standard's example has its digest");
    memset(letters, 'a', sizeof letters);
    hash(letters, sizeof letters, known);
    check(known[0] == 0x41edece4 && known[7] == 0xb9737ea3, "a thousand letters have their known digest");
    print_checksum(checksum(0, digest, sizeof digest));
    free(message);
    return 0;
}
