#include "daemon/core/learn/covariance.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// The scale is folded into S long before either could overflow.
static const double LARGEST_SCALE = 1e50;

static struct covariance_block *block_of(const struct covariance *covariance, size_t parameter)
{
    return &covariance
                ->blocks[covariance->block_count > 1 ? covariance->model->about[parameter].node
                                                     : 0];
}

static size_t block_doubles(const struct covariance *covariance,
                            const struct covariance_block *block)
{
    return kernel_matrix_doubles(covariance->model->kernel, block->size);
}

bool covariance_init(struct covariance *covariance, const struct model *model, bool by_node,
                     struct arena *arena)
{
    *covariance = (struct covariance){.model = model, .block_count = by_node ? model->nodes : 1};
    covariance->blocks = arena_take(arena, covariance->block_count, sizeof *covariance->blocks);
    covariance->slot = arena_take(arena, model->parameters, sizeof *covariance->slot);
    covariance->diagonal = arena_take(arena, model->parameters, sizeof *covariance->diagonal);
    if (arena->failed)
        return false;
    for (size_t i = 0; i < model->parameters; i++)
        covariance->slot[i] = block_of(covariance, i)->size++;
    for (size_t b = 0; b < covariance->block_count; b++) {
        struct covariance_block *block = &covariance->blocks[b];
        block->first_slot = covariance->slots;
        block->matrix = arena_doubles(arena, block_doubles(covariance, block));
        covariance->slots += kernel_padded(block->size);
    }
    for (size_t k = 0; k < 2; k++)
        covariance->pending[k] = arena_doubles(arena, covariance->slots);
    covariance->zeros = arena_doubles(arena, covariance->slots);
    covariance->direction = covariance->product = arena_doubles(arena, covariance->slots);
    if (covariance->block_count > 1) {
        covariance->psi = arena_doubles(arena, covariance->slots);
        covariance->direction = arena_doubles(arena, model->parameters);
    }
    for (size_t i = 0; !arena->failed && i < model->parameters; i++) {
        const struct covariance_block *block = block_of(covariance, i);
        size_t place = covariance->slot[i];
        covariance->diagonal[i] = block->matrix + kernel_matrix_index(model->kernel, place, place);
        covariance->slot[i] += block->first_slot;
    }
    return !arena->failed;
}

void covariance_reset(struct covariance *covariance, const double *variances)
{
    for (size_t b = 0; b < covariance->block_count; b++)
        memset(covariance->blocks[b].matrix, 0,
               block_doubles(covariance, &covariance->blocks[b]) * sizeof(double));
    for (size_t i = 0; i < covariance->model->parameters; i++)
        *covariance->diagonal[i] = variances[i];
    covariance->scale = 1;
    covariance->pending_count = 0;
}

double covariance_project(struct covariance *covariance, const double *psi)
{
    const struct model *model = covariance->model;
    const double *pending = covariance->pending_count ? covariance->pending[0] : covariance->zeros;
    bool both = covariance->pending_count == 2;
    bool by_node = covariance->block_count > 1;
    covariance->pending_count %= 2;
    for (size_t i = 0; by_node && i < model->parameters; i++)
        covariance->psi[covariance->slot[i]] = psi[i];
    double form = 0;
    for (size_t b = 0; b < covariance->block_count; b++) {
        const struct covariance_block *block = &covariance->blocks[b];
        size_t first = block->first_slot;
        form += model->kernel->matrix_pass(block->matrix, block->size, pending + first,
                                           both ? covariance->pending[1] + first : NULL,
                                           by_node ? covariance->psi + first : psi,
                                           covariance->product + first);
    }
    for (size_t i = 0; by_node && i < model->parameters; i++)
        covariance->direction[i] = covariance->product[covariance->slot[i]];
    return covariance->scale * form;
}

double covariance_form(const struct covariance *covariance, const double *psi)
{
    const struct model *model = covariance->model;
    bool by_node = covariance->block_count > 1;
    double form = 0;
    for (size_t i = 0; by_node && i < model->parameters; i++)
        covariance->psi[covariance->slot[i]] = psi[i];
    for (size_t b = 0; b < covariance->block_count; b++) {
        const struct covariance_block *block = &covariance->blocks[b];
        const double *own = by_node ? covariance->psi + block->first_slot : psi;
        form += model->kernel->matrix_pass(block->matrix, block->size, covariance->zeros, NULL, own,
                                           covariance->product + block->first_slot);
        for (size_t k = 0; k < covariance->pending_count; k++)
            form -= pow(
                model->kernel->dot(covariance->pending[k] + block->first_slot, own, block->size),
                2);
    }
    return covariance->scale * form;
}

void covariance_absorb(struct covariance *covariance, double total)
{
    covariance->model->kernel->scale(covariance->pending[covariance->pending_count++],
                                     sqrt(covariance->scale / total), covariance->product,
                                     covariance->slots);
}

void covariance_forget(struct covariance *covariance, double factor)
{
    const struct kernel *kernel = covariance->model->kernel;
    covariance->scale /= factor;
    if (covariance->scale < LARGEST_SCALE)
        return;
    for (size_t b = 0; b < covariance->block_count; b++) {
        struct covariance_block *block = &covariance->blocks[b];
        kernel->scale(block->matrix, covariance->scale, block->matrix,
                      block_doubles(covariance, block));
    }
    for (size_t k = 0; k < covariance->pending_count; k++)
        kernel->scale(covariance->pending[k], sqrt(covariance->scale), covariance->pending[k],
                      covariance->slots);
    covariance->scale = 1;
}

// Copies between the kernel's tiles and plain triangles, each followed by its pending updates.
static void transfer(struct covariance *covariance, double *plain, bool to_plain)
{
    const struct kernel *kernel = covariance->model->kernel;
    for (size_t b = 0; b < covariance->block_count; b++) {
        const struct covariance_block *block = &covariance->blocks[b];
        for (size_t row = 0; row < block->size; row++)
            for (size_t column = 0; column <= row; column++, plain++) {
                double *element = block->matrix + kernel_matrix_index(kernel, row, column);
                if (to_plain)
                    *plain = *element;
                else if (row / kernel->width > column / kernel->width)
                    *element = *plain;
                else
                    *element = block->matrix[kernel_matrix_index(kernel, column, row)] = *plain;
            }
        for (size_t k = 0; k < covariance->pending_count; k++, plain += block->size) {
            double *pending = covariance->pending[k] + block->first_slot;
            memcpy(to_plain ? plain : pending, to_plain ? pending : plain,
                   block->size * sizeof *plain);
        }
    }
}

void covariance_archive(struct covariance *covariance, const struct archive *archive)
{
    archive_bounded(archive, "pending_count", &covariance->pending_count, 2);
    size_t count = 0;
    for (size_t b = 0; b < covariance->block_count; b++)
        count += covariance->blocks[b].size *
                 (covariance->blocks[b].size + 1 + 2 * covariance->pending_count) / 2;
    struct arena arena = {0};
    double *plain = arena_doubles(&arena, count);
    if (!plain) {
        archive_out_of_memory(archive);
        return;
    }
    if (!archive_loading(archive))
        transfer(covariance, plain, true);
    archive_doubles(archive, "triangles", plain, count);
    if (archive_loading(archive))
        transfer(covariance, plain, false);
    arena_free(&arena);
    ARCHIVE(archive, covariance, scale);
}
