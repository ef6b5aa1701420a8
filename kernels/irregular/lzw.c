// LZW compression with a trie of sibling lists, and decompression; the size is the number of blocks.
#include "../harness.h"

enum { CODES = 4096, BLOCK = 16000, TEXT = 4 * BLOCK };

static struct phrase {
    uint16_t parent, child, sibling, length;
    uint8_t last;
} book[CODES];

static int extension(int phrase, uint8_t byte)
{
    int code = book[phrase].child;
    while (code && book[code].last != byte)
        code = book[code].sibling;
    return code;
}

static int compress(const uint8_t *text, uint16_t *codes)
{
    int count = 0, known = 256, phrase = text[0];
    for (int byte = 0; byte < 256; byte++)
        book[byte] = (struct phrase){.length = 1, .last = byte};
    for (int i = 1; i < BLOCK; i++) {
        int longer = extension(phrase, text[i]);
        if (!longer) {
            codes[count++] = phrase;
            if (known < CODES) {
                book[known] = (struct phrase){.sibling = book[phrase].child, .last = text[i]};
                book[phrase].child = known++;
            }
        }
        phrase = longer ? longer : text[i];
    }
    codes[count++] = phrase;
    return count;
}

static void expand(const uint16_t *codes, int count, uint8_t *out)
{
    for (int i = 0; i < count; i++) {
        int code = codes[i], length = book[code].length;
        for (int k = length - 1; k >= 0; k--, code = book[code].parent)
            out[k] = book[code].last;
        // The newest phrase ends with the byte that this one begins with, and may be this very phrase.
        if (i > 0 && 255 + i < CODES)
            book[255 + i].last = out[0];
        out[length - 1] = book[codes[i]].last;
        if (256 + i < CODES)
            book[256 + i] = (struct phrase){.parent = codes[i], .length = length + 1};
        out += length;
    }
}

int main(int argc, char **argv)
{
    int blocks = size_argument(argc, argv, 70, 100000);
    static uint8_t text[TEXT], restored[BLOCK];
    static uint16_t codes[BLOCK];
    for (int i = 1; i < TEXT; i++)
        text[i] = 'a' + (text[i - 1] * 7 + random_below(1 + random_below(6))) % 26;

    uint64_t sum = 0;
    for (int block = 0; block < blocks; block++) {
        const uint8_t *piece = text + random_below(TEXT - BLOCK);
        int count = compress(piece, codes);
        expand(codes, count, restored);
        check(!memcmp(piece, restored, BLOCK), "expanding restores the block");
        sum = checksum(sum, codes, count * sizeof *codes);
    }
    print_checksum(sum);
    return 0;
}
