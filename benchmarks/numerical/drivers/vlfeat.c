/* Finds features in a picture SIZE pixels wide, matches them to a second view, and encodes the picture. */
#include <math.h>

#include "vl/dsift.h"
#include "vl/fisher.h"
#include "vl/gmm.h"
#include "vl/hog.h"
#include "vl/kdtree.h"
#include "vl/kmeans.h"
#include "vl/mser.h"
#include "vl/sift.h"
#include "vl/slic.h"
#include "workload.h"

enum { DIMENSION = 128, MOST_FEATURES = 5000, WORDS = 64, MODES = 16, ITERATIONS = 10 };

static int width, height;

static void print(const char *name, const void *result, size_t count, size_t bytes_each) {
    add_to_digest(result, count * bytes_each);
    printf("%zu ", count);
    print_digest(name);
}

/* Overlapping discs, in greys from 0.1 to 0.9. */
static float *paint_scene(void) {
    float *scene = calloc(width * height, sizeof(float));
    for (int disc = 0; disc < width * height / 100; disc++) {
        int across = width * fabs(uniform()), down = height * fabs(uniform());
        int radius = 3 + 15 * fabs(uniform());
        float grey = 0.5 + 0.4 * uniform();
        for (int y = VL_MAX(down - radius, 0); y < VL_MIN(down + radius, height); y++)
            for (int x = VL_MAX(across - radius, 0); x < VL_MIN(across + radius, width); x++)
                if ((x - across) * (x - across) + (y - down) * (y - down) < radius * radius)
                    scene[y * width + x] = grey;
    }
    return scene;
}

static float *photograph(const float *scene, int shift) {
    float *picture = malloc(width * height * sizeof(float));
    for (int i = 0; i < width * height; i++)
        picture[i] = 255 * (scene[(i + shift) % (width * height)] + 0.02 * fabs(uniform()));
    return picture;
}

/* Returns how many descriptors it wrote. */
static int find_sift(const float *picture, float *descriptors) {
    VlSiftFilt *filter = vl_sift_new(width, height, -1, 3, 0);
    int count = 0, status = vl_sift_process_first_octave(filter, picture);
    for (; status != VL_ERR_EOF; status = vl_sift_process_next_octave(filter)) {
        vl_sift_detect(filter);
        for (int i = 0; i < vl_sift_get_nkeypoints(filter); i++) {
            const VlSiftKeypoint *point = vl_sift_get_keypoints(filter) + i;
            double angles[4];
            int found = vl_sift_calc_keypoint_orientations(filter, angles, point);
            for (int j = 0; j < found && count < MOST_FEATURES; j++)
                vl_sift_calc_keypoint_descriptor(filter, descriptors + DIMENSION * count++, point, angles[j]);
        }
    }
    vl_sift_delete(filter);
    print("SIFT", descriptors, count, DIMENSION * sizeof(float));
    return count;
}

static void match(const float *picture, const float *other_view) {
    static float known[MOST_FEATURES * DIMENSION], sought[MOST_FEATURES * DIMENSION];
    static float distances[2 * MOST_FEATURES];
    static vl_uint32 nearest[2 * MOST_FEATURES];
    VlKDForest *forest = vl_kdforest_new(VL_TYPE_FLOAT, DIMENSION, 4, VlDistanceL2);
    vl_kdforest_build(forest, find_sift(picture, known), known);
    vl_kdforest_set_max_num_comparisons(forest, 100);
    int count = find_sift(other_view, sought);
    vl_kdforest_query_with_array(forest, nearest, 2, count, distances, sought);
    print("matches", nearest, count, 2 * sizeof(vl_uint32));
    print("distances", distances, count, 2 * sizeof(float));
}

/* Dense SIFT, as a bag of words and as a Fisher vector. */
static void encode(const float *picture) {
    VlDsiftFilter *filter = vl_dsift_new_basic(width, height, 8, 8);
    vl_dsift_process(filter, picture);
    const float *descriptors = vl_dsift_get_descriptors(filter);
    int count = vl_dsift_get_keypoint_num(filter);

    VlKMeans *vocabulary = vl_kmeans_new(VL_TYPE_FLOAT, VlDistanceL2);
    vl_uint32 *words = malloc(count * sizeof(vl_uint32));
    vl_kmeans_set_max_num_iterations(vocabulary, ITERATIONS);
    printf("energy %.17g\n", vl_kmeans_cluster(vocabulary, descriptors, DIMENSION, count, WORDS));
    vl_kmeans_quantize(vocabulary, words, NULL, descriptors, count);
    print("words", words, count, sizeof(vl_uint32));

    static float code[2 * MODES * DIMENSION];
    VlGMM *mixture = vl_gmm_new(VL_TYPE_FLOAT, DIMENSION, MODES);
    vl_gmm_set_max_num_iterations(mixture, ITERATIONS);
    printf("likelihood %.17g\n", vl_gmm_cluster(mixture, descriptors, count));
    vl_fisher_encode(code, VL_TYPE_FLOAT, vl_gmm_get_means(mixture), DIMENSION, MODES,
                     vl_gmm_get_covariances(mixture), vl_gmm_get_priors(mixture), descriptors, count,
                     VL_FISHER_FLAG_IMPROVED);
    print("Fisher vector", code, 1, sizeof code);
}

static void find_hog(const float *picture) {
    VlHog *hog = vl_hog_new(VlHogVariantUoctti, 9, VL_FALSE);
    vl_hog_put_image(hog, picture, width, height, 1, 8);
    size_t count = vl_hog_get_width(hog) * vl_hog_get_height(hog) * vl_hog_get_dimension(hog);
    float *features = malloc(count * sizeof(float));
    vl_hog_extract(hog, features);
    print("HOG", features, count, sizeof(float));
}

static void find_regions(const float *picture) {
    vl_mser_pix *bytes = malloc(width * height);
    for (int i = 0; i < width * height; i++) bytes[i] = picture[i];
    VlMserFilt *filter = vl_mser_new(2, (int[]){width, height});
    vl_mser_process(filter, bytes);
    vl_mser_ell_fit(filter);
    print("MSER", vl_mser_get_ell(filter), vl_mser_get_ell_num(filter),
          vl_mser_get_ell_dof(filter) * sizeof(float));

    vl_uint32 *segments = malloc(width * height * sizeof(vl_uint32));
    vl_slic_segment(segments, picture, width, height, 1, 20, 1000, 10);
    print("superpixels", segments, width * height, sizeof(vl_uint32));
}

int main(int argc, char **argv) {
    width = start_workload(argc, argv);
    height = width * 3 / 4;
    vl_rand_seed(vl_get_rand(), workload_state);
    float *scene = paint_scene(), *picture = photograph(scene, 0);
    match(picture, photograph(scene, 5 * width + 7));
    encode(picture);
    find_hog(picture);
    find_regions(picture);
    return 0;
}
