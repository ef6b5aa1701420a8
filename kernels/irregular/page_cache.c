// A cache that evicts the least recently used page, with hash chains and a linked list; the size counts requests.
#include "../harness.h"

#define PAGES 20000
#define FRAMES 3000
#define BUCKETS 2039

struct frame {
    int page;
    struct frame *chain, *newer, *older;
};

// The list is a ring through `head`, whose older neighbour is the newest frame.
struct cache {
    struct frame frames[FRAMES], head, *buckets[BUCKETS];
    int used;
};

static void unlink_frame(struct frame *frame)
{
    frame->newer->older = frame->older;
    frame->older->newer = frame->newer;
}

static struct frame *evict(struct cache *cache)
{
    struct frame *oldest = cache->head.newer, **link = &cache->buckets[oldest->page % BUCKETS];
    while (*link != oldest)
        link = &(*link)->chain;
    *link = oldest->chain;
    unlink_frame(oldest);
    return oldest;
}

// Returns whether the page was already held.
static int request(struct cache *cache, int page)
{
    struct frame **bucket = &cache->buckets[page % BUCKETS], *frame = *bucket;
    while (frame && frame->page != page)
        frame = frame->chain;
    int hit = frame != NULL;
    if (hit) {
        unlink_frame(frame);
    } else {
        frame = cache->used < FRAMES ? &cache->frames[cache->used++] : evict(cache);
        frame->page = page;
        frame->chain = *bucket;
        *bucket = frame;
    }
    frame->newer = &cache->head;
    frame->older = cache->head.older;
    frame->older->newer = frame;
    cache->head.older = frame;
    return hit;
}

int main(int argc, char **argv)
{
    int requests = size_argument(argc, argv, 1200000, 1000000000);
    struct cache *cache = ALLOCATE(struct cache, 1);
    int *last_use = ALLOCATE(int, PAGES);
    cache->head.newer = cache->head.older = &cache->head;

    int hits = 0;
    for (int now = 1; now <= requests; now++) {
        int page = random_below(PAGES >> random_below(6));
        hits += request(cache, page);
        last_use[page] = now;
    }

    uint64_t sum = checksum(0, &hits, sizeof hits);
    int held = 0, recent = 0, oldest = requests + 1;
    for (struct frame *frame = cache->head.older; frame != &cache->head; frame = frame->older) {
        check(last_use[frame->page] < oldest, "the list is in order of last use");
        oldest = last_use[frame->page];
        held++;
        sum = checksum(sum, &frame->page, sizeof frame->page);
    }
    for (int page = 0; page < PAGES; page++)
        recent += last_use[page] >= oldest;
    check(held == recent, "the pages held are the most recent");
    check(held == (requests - hits < FRAMES ? requests - hits : FRAMES), "each miss fills a frame until none is left");
    print_checksum(sum);
    free(cache);
    free(last_use);
    return 0;
}
