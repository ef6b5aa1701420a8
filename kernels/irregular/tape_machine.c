// An interpreter of a pointer-and-tape language, running a program that multiplies; the size is the number of runs.
#include "../harness.h"

enum opcode { ADD, MOVE, OPEN, CLOSE, READ, WRITE, HALT };

struct instruction {
    enum opcode opcode;
    int operand;
};

static void translate(const char *source, struct instruction *code)
{
    int open[16], depth = 0, at = 0;
    for (; *source; source++, at++)
        switch (*source) {
        case '+': code[at] = (struct instruction){ADD, 1}; break;
        case '-': code[at] = (struct instruction){ADD, -1}; break;
        case '>': code[at] = (struct instruction){MOVE, 1}; break;
        case '<': code[at] = (struct instruction){MOVE, -1}; break;
        case ',': code[at] = (struct instruction){READ, 0}; break;
        case '.': code[at] = (struct instruction){WRITE, 0}; break;
        case '[': open[depth++] = at; break;
        case ']':
            code[at] = (struct instruction){CLOSE, open[--depth]};
            code[open[depth]] = (struct instruction){OPEN, at};
        }
    code[at].opcode = HALT;
}

void execute(const struct instruction *code, const int *input, int *output)
{
    int tape[32] = {0}, *head = tape;
    for (const struct instruction *next = code;; next++)
        switch (next->opcode) {
        case ADD: *head += next->operand; break;
        case MOVE: head += next->operand; break;
        case READ: *head = *input++; break;
        case WRITE: *output++ = *head; break;
        case OPEN:
            if (!*head)
                next = code + next->operand;
            break;
        case CLOSE:
            if (*head)
                next = code + next->operand;
            break;
        case HALT: return;
        }
}

int main(int argc, char **argv)
{
    int runs = size_argument(argc, argv, 1400, 1000000);
    struct instruction code[64];
    translate(",>,<[->[->+>+<<]>[-<+>]<<]>.>>.", code);

    uint64_t sum = 0;
    for (int run = 0; run < runs; run++) {
        int input[2], output[2];
        input[0] = random_below(50);
        input[1] = random_below(50);
        execute(code, input, output);
        check(output[0] == input[1] && output[1] == input[0] * input[1], "the program multiplies");
        sum = checksum(sum, output, sizeof output);
    }
    print_checksum(sum);
    return 0;
}
