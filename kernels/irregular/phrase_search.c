// Counting a phrase in a text by Horspool's table of skips; the size is the number of phrases.
#include "../harness.h"

#define TEXT_LENGTH 100000

static size_t count_matches(const char *text, size_t length, const char *phrase, size_t m, size_t *last)
{
    size_t skip[256], matches = 0, i;

    for (i = 0; i < 256; i++)
        skip[i] = m;
    for (i = 0; i + 1 < m; i++)
        skip[(unsigned char)phrase[i]] = m - 1 - i;

    for (size_t at = 0; at + m <= length; at += skip[(unsigned char)text[at + m - 1]]) {
        i = m;
        while (i > 0 && text[at + i - 1] == phrase[i - 1])
            i--;
        if (i == 0) {
            matches++;
            *last = at;
        }
    }
    return matches;
}

int main(int argc, char **argv)
{
    int phrases = size_argument(argc, argv, 400, 10000000);
    static const char letters[] = "     eeeetttaaaooiinnsshhrrdlcumwfgypbvk";
    char *text = ALLOCATE(char, TEXT_LENGTH);
    for (int i = 0; i < TEXT_LENGTH; i++)
        text[i] = letters[random_below(sizeof letters - 1)];

    uint64_t sum = 0;
    for (int p = 0; p < phrases; p++) {
        size_t m = 3 + random_below(14), origin = random_below(TEXT_LENGTH - m + 1), last = 0;
        const char *phrase = text + origin;

        size_t matches = count_matches(text, TEXT_LENGTH, phrase, m, &last);

        check(matches > 0 && last >= origin && !memcmp(text + last, phrase, m), "the phrase is found");
        if (p % 100 == 0) {
            size_t expected = 0;
            for (size_t at = 0; at + m <= TEXT_LENGTH; at++)
                expected += !memcmp(text + at, phrase, m);
            check(matches == expected, "trying every position gives the same count");
        }
        uint64_t result[] = {matches, last};
        sum = checksum(sum, result, sizeof result);
    }
    print_checksum(sum);
    free(text);
    return 0;
}
