// A switch-based bytecode interpreter running a program that counts Collatz steps.
#include "../harness.h"

enum opcode { PUSH, LOAD, STORE, PUT, ADD, MULTIPLY, AND, SHIFT, LESS, JUMP, UNLESS, HALT };
enum variable { LIMIT, START, VALUE, STEPS, VARIABLES };

struct instruction {
    uint8_t opcode;
    int16_t operand;
};

struct machine {
    int64_t stack[16], variables[VARIABLES];
    int32_t *array;
};

static void run(struct machine *vm, const struct instruction *code)
{
    int64_t *top = vm->stack;
    for (const struct instruction *next = code;;) {
        struct instruction now = *next++;
        switch (now.opcode) {
        case PUSH: *++top = now.operand; break;
        case LOAD: *++top = vm->variables[now.operand]; break;
        case STORE: vm->variables[now.operand] = *top--; break;
        case PUT: vm->array[vm->variables[now.operand]] = (int32_t)*top--; break;
        case ADD: top--, top[0] += top[1]; break;
        case MULTIPLY: top--, top[0] *= top[1]; break;
        case AND: top--, top[0] &= top[1]; break;
        case SHIFT: top--, top[0] >>= top[1]; break;
        case LESS: top--, top[0] = top[0] < top[1]; break;
        case JUMP: next = code + now.operand; break;
        case UNLESS:
            if (!*top--)
                next = code + now.operand;
            break;
        default: return;
        }
    }
}

static struct instruction program[64];
static int length;

static int emit(enum opcode opcode, int operand)
{
    program[length] = (struct instruction){(uint8_t)opcode, (int16_t)operand};
    return length++;
}

static void emit_update(enum variable variable, enum opcode operation, int constant)
{
    emit(LOAD, variable), emit(PUSH, constant), emit(operation, 0), emit(STORE, variable);
}

static void land(int jump)
{
    program[jump].operand = (int16_t)length;
}

static void compile(void)
{
    int outer = emit(LOAD, START);
    emit(LOAD, LIMIT), emit(LESS, 0);
    int finished = emit(UNLESS, 0);
    emit_update(START, ADD, 1);
    emit(LOAD, START), emit(STORE, VALUE), emit(PUSH, 0), emit(STORE, STEPS);

    int inner = emit(PUSH, 1);
    emit(LOAD, VALUE), emit(LESS, 0);
    int reached_one = emit(UNLESS, 0);
    emit_update(STEPS, ADD, 1);
    emit(LOAD, VALUE), emit(PUSH, 1), emit(AND, 0);
    int even = emit(UNLESS, 0);
    emit_update(VALUE, MULTIPLY, 3), emit_update(VALUE, ADD, 1), emit(JUMP, inner);
    land(even);
    emit_update(VALUE, SHIFT, 1), emit(JUMP, inner);

    land(reached_one);
    emit(LOAD, STEPS), emit(PUT, START), emit(JUMP, outer);
    land(finished);
    emit(HALT, 0);
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 14500, 500000);
    int32_t *steps = ALLOCATE(int32_t, n + 1);
    struct machine vm = {.variables = {[LIMIT] = n}, .array = steps};
    compile();

    run(&vm, program);

    check(steps[1] == 0, "one needs no steps");
    for (int start = 2; start <= n; start++) {
        int taken = 0;
        int64_t value = start;
        for (; value >= start; taken++)
            value = value % 2 ? 3 * value + 1 : value / 2;
        check(steps[start] == taken + steps[value], "each count follows from that of a smaller number");
    }
    print_checksum(checksum(0, steps, (n + 1) * sizeof *steps));
    free(steps);
    return 0;
}
