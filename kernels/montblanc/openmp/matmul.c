// Dense matrix multiplication: threads share the rows of the product.
#include "../shared/matmul.h"

static void compute(const Problem *p)
{
#pragma omp parallel for schedule(runtime)
    for (int i = 0; i < p->n; i++)
        add_products(p, between(i, i + 1), between(0, p->n), between(0, p->n));
}
