// The least, greatest and total of each column of a rolling table of readings; the size is the number of updates.
#include "../harness.h"

#define READINGS 420
#define SENSORS 300

static real table[READINGS][SENSORS];
static real least[SENSORS], greatest[SENSORS], total[SENSORS];

static void summarise(void)
{
    for (int j = 0; j < SENSORS; j++) {
        least[j] = greatest[j] = total[j] = table[0][j];
        for (int i = 1; i < READINGS; i++) {
            least[j] = table[i][j] < least[j] ? table[i][j] : least[j];
            greatest[j] = table[i][j] > greatest[j] ? table[i][j] : greatest[j];
            total[j] += table[i][j];
        }
    }
}

int main(int argc, char **argv)
{
    int updates = size_argument(argc, argv, 310, 100000);
    for (int i = 0; i < READINGS; i++)
        for (int j = 0; j < SENSORS; j++)
            table[i][j] = random_real();

    uint64_t sum = 0;
    for (int update = 0; update < updates; update++) {
        for (int j = 0; j < SENSORS; j++)
            table[update % READINGS][j] = random_real();
        summarise();

        int probe = random_below(SENSORS), inside = 0, touching = 0;
        double rest = total[probe];
        for (int i = 0; i < READINGS; i++) {
            real value = table[i][probe];
            inside += least[probe] <= value && value <= greatest[probe];
            touching |= (value == least[probe]) | (value == greatest[probe]) << 1;
            rest -= value;
        }
        check(inside == READINGS && touching == 3, "the bounds hold and are reached");
        check_close(rest, 0, 32 * READINGS * REAL_EPSILON, "the readings use up their total");
        sum = checksum(checksum(checksum(sum, least, sizeof least), greatest, sizeof greatest), total, sizeof total);
    }
    print_checksum(sum);
    return 0;
}
