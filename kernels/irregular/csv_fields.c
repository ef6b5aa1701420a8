// Splitting comma-separated text with quoted fields, by a state machine that hands each field to a callback.
#include "../harness.h"

enum state { START, PLAIN, QUOTED, AFTER_QUOTE };

struct tally {
    long fields, rows, letters;
};

static void count_field(void *context, const char *field, size_t length, int ends_row)
{
    struct tally *tally = context;
    tally->fields++;
    tally->rows += ends_row;
    for (size_t i = 0; i < length; i++)
        tally->letters += field[i];
}

void split(const char *text, void (*deliver)(void *, const char *, size_t, int), void *context)
{
    char field[64];
    size_t length = 0;
    enum state state = START;
    for (char c; (c = *text++);) {
        if (state == QUOTED && c != '"') {
            field[length++ % sizeof field] = c;
            continue;
        }
        switch (c) {
        case '"':
            if (state == AFTER_QUOTE)
                field[length++ % sizeof field] = c;
            state = state == QUOTED ? AFTER_QUOTE : QUOTED;
            break;
        case ',':
        case '\n':
            deliver(context, field, length < sizeof field ? length : sizeof field, c == '\n');
            length = 0;
            state = START;
            break;
        default:
            field[length++ % sizeof field] = c;
            state = PLAIN;
        }
    }
}

int main(int argc, char **argv)
{
    int passes = size_argument(argc, argv, 50, 10000);
    static char text[12000 * 44];
    struct tally written = {0}, read = {0};
    for (char *at = text; written.fields < 12000;) {
        int quoted = random_below(4) == 0, last = ++written.fields % 6 == 0;
        if (quoted)
            *at++ = '"';
        for (int left = random_below(20); left > 0; left--) {
            written.letters += *at++ = quoted ? "ab ,\n\"xy"[random_below(8)] : '0' + random_below(10);
            if (at[-1] == '"')
                *at++ = '"';
        }
        if (quoted)
            *at++ = '"';
        *at++ = last ? '\n' : ',';
        written.rows += last;
    }

    for (int pass = 0; pass < passes; pass++)
        split(text, count_field, &read);

    check(read.fields == passes * written.fields && read.rows == passes * written.rows, "every field and row is found");
    check(read.letters == passes * written.letters, "the fields hold what was written");
    print_checksum(checksum(0, &read, sizeof read));
    return 0;
}
