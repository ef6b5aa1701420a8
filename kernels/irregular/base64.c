// Base64 encoding of attachments in lines, and decoding that skips the line ends; the size is their number.
#include "../harness.h"

enum { LARGEST = 20000, LINE_BYTES = 57, SKIP = 64 };

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
static uint8_t meaning[256];

static void encode(const uint8_t *data, size_t length, char *out)
{
    for (size_t i = 0; i < length; i += 3) {
        size_t left = length - i;
        uint32_t group = data[i] << 16 | (left > 1 ? data[i + 1] << 8 : 0) | (left > 2 ? data[i + 2] : 0);
        for (size_t k = 0; k < 4; k++)
            *out++ = k <= left ? alphabet[group >> (18 - 6 * k) & 63] : '=';
        if ((i + 3) % LINE_BYTES == 0)
            *out++ = '\n';
    }
    *out = 0;
}

static size_t decode(const char *text, uint8_t *data)
{
    size_t length = 0;
    uint32_t held = 0;
    for (int bits = 0; *text && *text != '='; text++) {
        uint8_t value = meaning[(uint8_t)*text];
        if (value == SKIP)
            continue;
        held = held << 6 | value;
        bits += 6;
        if (bits >= 8) {
            bits -= 8;
            data[length++] = (uint8_t)(held >> bits);
        }
    }
    return length;
}

int main(int argc, char **argv)
{
    int attachments = size_argument(argc, argv, 700, 1000000);
    static uint8_t data[LARGEST], restored[LARGEST];
    static char text[2 * LARGEST];
    memset(meaning, SKIP, sizeof meaning);
    for (int value = 0; value < 64; value++)
        meaning[(uint8_t)alphabet[value]] = value;
    for (int i = 0; i < LARGEST; i++)
        data[i] = random_bits() >> 24;

    uint64_t sum = 0;
    for (int a = 0; a < attachments; a++) {
        size_t length = random_below(LARGEST);
        const uint8_t *attachment = data + LARGEST - length;
        encode(attachment, length, text);
        check(decode(text, restored) == length && !memcmp(attachment, restored, length), "decoding restores the bytes");
        sum = checksum(sum, text, strlen(text));
    }
    print_checksum(sum);
    return 0;
}
