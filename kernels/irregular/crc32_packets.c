// CRC-32 of packets of mixed lengths, through four tables, as a sender and a receiver compute it.
#include "../harness.h"

enum { SLICES = 4, LONGEST = 1500, HOPS = 100 };
#define POLYNOMIAL 0xedb88320u

struct packet {
    uint32_t length;
    uint8_t bytes[LONGEST + 4];
};

static uint32_t table[SLICES][256];

static uint32_t shift_byte(uint32_t crc)
{
    for (int bit = 0; bit < 8; bit++)
        crc = crc & 1 ? crc >> 1 ^ POLYNOMIAL : crc >> 1;
    return crc;
}

static uint32_t crc32(const uint8_t *data, size_t length)
{
    uint32_t crc = ~0u;
    for (; length >= SLICES; length -= SLICES, data += SLICES) {
        uint32_t next = 0;
        for (int k = 0; k < SLICES; k++)
            next ^= table[SLICES - 1 - k][(crc >> 8 * k ^ data[k]) & 255];
        crc = next;
    }
    while (length--)
        crc = crc >> 8 ^ table[0][(crc ^ *data++) & 255];
    return ~crc;
}

int main(int argc, char **argv)
{
    int count = size_argument(argc, argv, 200, 20000);
    for (int slice = 0; slice < SLICES; slice++)
        for (uint32_t byte = 0; byte < 256; byte++)
            table[slice][byte] = shift_byte(slice ? table[slice - 1][byte] : byte);
    struct packet *packets = ALLOCATE(struct packet, count);
    for (struct packet *p = packets; p < packets + count; p++) {
        p->length = 20 + random_below(LONGEST - 19);
        for (uint32_t i = 0; i < p->length; i++)
            p->bytes[i] = random_bits() >> 24;
    }

    uint64_t sum = 0;
    for (int hop = 0; hop < HOPS; hop++) {
        for (struct packet *p = packets; p < packets + count; p++) {
            p->bytes[8]--;
            uint32_t crc = crc32(p->bytes, p->length);
            for (int k = 0; k < 4; k++)
                p->bytes[p->length + k] = (uint8_t)(crc >> 8 * k);
            check(crc32(p->bytes, p->length + 4) == 0x2144df1c, "a sealed packet leaves the fixed residue");
            sum = checksum(sum, &crc, sizeof crc);
        }
    }

    check(crc32((const uint8_t *)"123456789", 9) == 0xcbf43926, "the nine digits give the standard's value");
    print_checksum(sum);
    free(packets);
    return 0;
}
