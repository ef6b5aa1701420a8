// Joins of orders to customers through a hash table with linear probing.
#include "../harness.h"

#define ORDERS_PER_CUSTOMER 4
#define REGIONS 16
#define QUERIES 24

typedef struct {
    uint64_t key;
    uint32_t region, age;
} Customer;

typedef struct {
    uint64_t customer, amount;
} Order;

// Key zero marks an empty slot.
typedef struct {
    Customer *slots;
    size_t mask;
} Table;

static Customer *slot_for(const Table *table, uint64_t key)
{
    uint64_t hash = (key ^ key >> 31) * 0xd6e8feb86659fd93u;
    size_t at = (hash >> 32) & table->mask;
    while (table->slots[at].key && table->slots[at].key != key)
        at = (at + 1) & table->mask;
    return &table->slots[at];
}

static void build(Table *table, const Customer *customers, int count, uint32_t least_age)
{
    memset(table->slots, 0, (table->mask + 1) * sizeof *table->slots);
    for (int i = 0; i < count; i++)
        if (customers[i].age >= least_age)
            *slot_for(table, customers[i].key) = customers[i];
}

static void probe(const Table *table, const Order *orders, int count, uint64_t *revenue)
{
    for (int i = 0; i < count; i++) {
        const Customer *match = slot_for(table, orders[i].customer);
        if (match->key)
            revenue[match->region] += orders[i].amount;
    }
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 30000, 1000000), order_count = n * ORDERS_PER_CUSTOMER;
    Customer *customers = ALLOCATE(Customer, n);
    Order *orders = ALLOCATE(Order, order_count);
    uint64_t by_age[QUERIES][REGIONS] = {{0}}, revenue[QUERIES][REGIONS] = {{0}};
    for (int i = 0; i < n; i++) {
        customers[i].key = (uint64_t)random_bits() << 24 | (i + 1);
        customers[i].region = random_below(REGIONS);
        customers[i].age = random_below(QUERIES);
    }
    for (int i = 0; i < order_count; i++) {
        const Customer *buyer = &customers[random_below(n)];
        orders[i] = (Order){buyer->key, 1 + random_below(10000)};
        by_age[buyer->age][buyer->region] += orders[i].amount;
    }
    size_t capacity = 2;
    while (capacity < 2 * (size_t)n)
        capacity *= 2;
    Table table = {ALLOCATE(Customer, capacity), capacity - 1};

    for (int age = 0; age < QUERIES; age++) {
        build(&table, customers, n, age);
        probe(&table, orders, order_count, revenue[age]);
    }

    for (int region = 0; region < REGIONS; region++) {
        uint64_t expected = 0;
        for (int age = QUERIES - 1; age >= 0; age--) {
            expected += by_age[age][region];
            check(revenue[age][region] == expected, "the join finds the totals that the orders were made with");
        }
    }
    print_checksum(checksum(0, revenue, sizeof revenue));
    free(customers);
    free(orders);
    free(table.slots);
    return 0;
}
