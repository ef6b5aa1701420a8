// Global alignment of DNA sequences with mutated copies, by the Needleman-Wunsch table.
#include "../harness.h"

#include <vector>

using Sequence = std::vector<char>;

struct Scoring {
    int match, mismatch, gap;

    int pair(char a, char b) const { return a == b ? match : mismatch; }
};

class Aligner {
public:
    Aligner(size_t longest, Scoring scoring) : scoring(scoring), table(longest + 1, std::vector<int>(longest + 1)) {}

    int align(const Sequence &a, const Sequence &b)
    {
        for (size_t j = 0; j <= b.size(); j++)
            table[0][j] = int(j) * scoring.gap;
        for (size_t i = 1; i <= a.size(); i++) {
            table[i][0] = int(i) * scoring.gap;
            for (size_t j = 1; j <= b.size(); j++) {
                int paired = table[i - 1][j - 1] + scoring.pair(a[i - 1], b[j - 1]);
                int gapped = larger(table[i - 1][j], table[i][j - 1]) + scoring.gap;
                table[i][j] = larger(paired, gapped);
            }
        }
        return table[a.size()][b.size()];
    }

    // The score of the alignment that the table spells out, added up afresh.
    int traced_score(const Sequence &a, const Sequence &b) const
    {
        size_t i = a.size(), j = b.size();
        int score = 0;
        while (i > 0 && j > 0) {
            int pair = scoring.pair(a[i - 1], b[j - 1]);
            bool paired = table[i][j] == table[i - 1][j - 1] + pair;
            bool from_above = table[i][j] == table[i - 1][j] + scoring.gap;
            score += paired ? pair : scoring.gap;
            i -= paired || from_above;
            j -= paired || !from_above;
        }
        return score + int(i + j) * scoring.gap;
    }

private:
    static int larger(int x, int y) { return x > y ? x : y; }

    Scoring scoring;
    std::vector<std::vector<int>> table;
};

int main(int argc, char **argv)
{
    const int n = size_argument(argc, argv, 600, 20000), pairs = 60;
    const Scoring scoring{2, -1, -2};
    Aligner aligner(n, scoring);
    Sequence original(n), copy;
    int scores[pairs];
    for (int &score : scores) {
        int known_score = 0;
        copy.clear();
        for (char &base : original) {
            base = "ACGT"[random_below(4)];
            int fate = random_below(20);
            if (fate > 0)
                copy.push_back(fate < 4 ? "ACGT"[random_below(4)] : base);
            known_score += fate > 0 ? scoring.pair(base, copy.back()) : scoring.gap;
        }

        score = aligner.align(original, copy);

        check(score == aligner.traced_score(original, copy), "an alignment has the reported score");
        check(score >= known_score, "the alignment is no worse than the true history");
    }
    print_checksum(checksum(0, scores, sizeof scores));
    return 0;
}
