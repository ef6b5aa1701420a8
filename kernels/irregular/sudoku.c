// Sudoku solved by backtracking from the cell with the fewest candidates; the size is the number of puzzles.
#include "../harness.h"

typedef struct {
    int cell[9][9];                     // 0 where empty
    unsigned row[9], column[9], box[9]; // a bit for each digit in use
} Board;

static void toggle(Board *board, int r, int c, int digit)
{
    board->cell[r][c] ^= digit;
    board->row[r] ^= 1u << digit;
    board->column[c] ^= 1u << digit;
    board->box[r / 3 * 3 + c / 3] ^= 1u << digit;
}

static int count_bits(unsigned bits)
{
    int count = 0;
    for (; bits; bits &= bits - 1)
        count++;
    return count;
}

static int solve(Board *board)
{
    int best_r = -1, best_c = -1, fewest = 10;
    unsigned choices = 0;
    for (int r = 0; r < 9; r++)
        for (int c = 0; c < 9; c++) {
            if (board->cell[r][c])
                continue;
            unsigned candidates = 0x3fe & ~(board->row[r] | board->column[c] | board->box[r / 3 * 3 + c / 3]);
            int count = count_bits(candidates);
            if (count == 0)
                return 0;
            if (count < fewest) {
                fewest = count;
                choices = candidates;
                best_r = r;
                best_c = c;
            }
        }
    if (best_r < 0)
        return 1;

    for (int digit = 1; digit <= 9; digit++)
        if (choices >> digit & 1) {
            toggle(board, best_r, best_c, digit);
            if (solve(board))
                return 1;
            toggle(board, best_r, best_c, digit);
        }
    return 0;
}

// Clues from a regular solution with its digits shuffled; other solutions may exist.
static void set_puzzle(Board *board)
{
    int digits[9] = {0};
    for (int i = 0; i < 9; i++) {
        int j = random_below(i + 1);
        digits[i] = digits[j];
        digits[j] = i + 1;
    }
    memset(board, 0, sizeof *board);
    for (int clues = 0; clues < 28;) {
        int r = random_below(9), c = random_below(9);
        if (!board->cell[r][c]) {
            toggle(board, r, c, digits[(r * 3 + r / 3 + c) % 9]);
            clues++;
        }
    }
}

int main(int argc, char **argv)
{
    int puzzles = size_argument(argc, argv, 1000, 1000000);
    uint64_t sum = 0;
    for (int p = 0; p < puzzles; p++) {
        Board puzzle;
        set_puzzle(&puzzle);
        Board board = puzzle;

        check(solve(&board), "the puzzle has a solution");

        for (int i = 0; i < 9; i++) {
            unsigned row = 0, column = 0, box = 0;
            for (int j = 0; j < 9; j++) {
                check(!puzzle.cell[i][j] || puzzle.cell[i][j] == board.cell[i][j], "the clues are kept");
                row |= 1u << board.cell[i][j];
                column |= 1u << board.cell[j][i];
                box |= 1u << board.cell[i / 3 * 3 + j / 3][i % 3 * 3 + j % 3];
            }
            check((row & column & box) == 0x3fe, "each row, column and box has every digit");
        }
        sum = checksum(sum, board.cell, sizeof board.cell);
    }
    print_checksum(sum);
    return 0;
}
