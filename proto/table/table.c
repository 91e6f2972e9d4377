#include "proto/table/table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "proto/table/detect.h"
#include "proto/table/entries.h"
#include "proto/table/footer.h"
#include "proto/table/split.h"

enum {
    FIRST_LOOK_LINES = 256, // then at each doubling
    PREVIEW_LINES = 16384,
    PREVIEW_BYTES = 4 << 20,
    STREAM_PREVIEW_BYTES = 32 << 10, // so that noise on a port cannot hold up its loop
    ENOUGH_ROWS = 100,    // to be sure that they are the data, when more can be had at once
    ENOUGH_LIVE_ROWS = 8, // to be sure that a refusal is not just the preamble's doing
    CHEAP_LOOK_BYTES = 4096,
    CHEAP_LOOK_LINES = 128,
    QUOTED_LINES = 4, // that one header may take up
};

enum look { LOOK_MORE_READY, LOOK_IDLE, LOOK_LAST };

struct table {
    struct table_options options;
    struct table_handler handler;
    struct lines lines;
    struct table_layout layout;
    struct rows rows;
    struct tag_set *tags; // in long form
    bool settled;         // the layout is known, and rows come out

    // The lines held until the layout is known. Their texts are in `bytes`, a blank apart.
    msgpack_sbuffer held, bytes;
    size_t preview_bytes, next_look_lines, idle_look_bytes;
};

static bool take_line(void *context, const struct line *line, struct error *error);

struct table *table_new(const struct table_options *options, const struct table_handler *handler)
{
    struct table *table = calloc(1, sizeof *table);
    if (!table)
        return NULL;
    table->options = *options;
    table->handler = *handler;
    table->lines = (struct lines){take_line, table};
    table->next_look_lines = FIRST_LOOK_LINES;
    table->preview_bytes = options->patient ? PREVIEW_BYTES : STREAM_PREVIEW_BYTES;
    size_t room = (options->count ? options->count : TABLE_COLUMN_LIMIT) + 1;
    table->layout.columns = calloc(room, sizeof *table->layout.columns);
    table->layout.formats = calloc(room, sizeof *table->layout.formats);
    struct rows *rows = &table->rows;
    *rows = (struct rows){&table->options, &table->handler, &table->layout, .missing = NAN};
    rows->cells = calloc(TABLE_COLUMN_LIMIT + 1, sizeof *rows->cells);
    rows->values = calloc(2 * room, sizeof *rows->values);
    if (!table->layout.columns || !table->layout.formats || !rows->cells || !rows->values) {
        table_free(table);
        return NULL;
    }
    rows->unknowns = rows->values + room;
    for (size_t i = 0; i < room; i++)
        rows->unknowns[i] = NAN;
    if (options->missing)
        rows->missing = cell_read(span_of(options->missing), '.').value;
    return table;
}

void table_free(struct table *table)
{
    if (!table)
        return;
    tags_free(table->tags);
    lines_free(&table->lines);
    msgpack_sbuffer_destroy(&table->held);
    msgpack_sbuffer_destroy(&table->bytes);
    free(table->layout.columns);
    free(table->layout.formats);
    free(table->rows.cells);
    free(table->rows.values);
    free(table);
}

struct table_outline table_outline(const struct table *table)
{
    const struct table_layout *layout = &table->layout;
    return (struct table_outline){table->tags ? tags_column_count(table->tags) : layout->count,
                                  *layout_time(layout), layout->long_form, layout->direction};
}

static bool take_data(struct table *table, const struct line *line, struct error *error)
{
    return table->tags ? entries_take(&table->rows, table->tags, line, error)
                       : rows_take(&table->rows, line, error);
}

static size_t count_held(const struct table *table)
{
    return table->held.size / sizeof(struct line);
}

// How many lines make one, because a spreadsheet broke a quoted name across them.
static size_t count_quoted(const struct line *lines, size_t count)
{
    if (!split_is_open(lines->text))
        return 1;
    for (size_t i = 1; i < count && i < QUOTED_LINES; i++)
        if (!split_is_open(span_between(lines->text.text, span_end(lines[i].text))))
            return i + 1;
    return 1;
}

// Fills `joined` with the held lines, and returns their number.
static size_t locate_lines(const struct table *table, struct line *joined)
{
    size_t count = count_held(table), kept = 0;
    const char *text = table->bytes.data;
    for (size_t i = 0; i < count; i++) {
        memcpy(&joined[i], table->held.data + i * sizeof *joined, sizeof *joined);
        joined[i].text.text = text;
        text += joined[i].text.length + 1;
    }
    for (size_t i = 0; i < count; kept++) {
        size_t parts = count_quoted(&joined[i], count - i);
        struct span whole = span_between(joined[i].text.text, span_end(joined[i + parts - 1].text));
        joined[kept] = joined[i];
        joined[kept].text = whole;
        i += parts;
    }
    return kept;
}

static bool start_rows(struct table *table, const struct preview *preview, struct error *error)
{
    const struct table_layout *layout = &table->layout;
    const struct table_handler *handler = &table->handler;
    table->settled = true;
    if (layout->header != NO_LINE)
        table->rows.header = preview->lines[layout->header].text;
    size_t first = layout->grid.first;
    first += first == 0 && table->options.cut_start && preview->lines[0].number == 1;
    for (size_t i = 0; i < first; i++)
        if (i != layout->header && i != layout->units)
            rows_report(&table->rows, TABLE_PREAMBLE, &preview->lines[i],
                        i < layout->grid.first ? "is above the data" : "may have lost its start");
    struct span *cells = preview->cells;
    table->rows.label = footer_label(
        cells, layout_split_row(layout, preview->lines[layout->grid.first].text, cells));
    if (layout->long_form && !(table->tags = tags_new(&table->options, layout->columns)))
        return error_no_memory(error);
    if (!layout->long_form && handler->begin &&
        !handler->begin(handler->context, layout->columns, error))
        return false;
    for (size_t i = first; i < preview->count; i++)
        if (!take_data(table, &preview->lines[i], error))
            return false;
    return true;
}

// Whether more lines are unlikely to change what detect_layout made of these.
static bool is_settled(const struct table *table, enum look look, bool found)
{
    const struct table_layout *layout = &table->layout;
    const struct grid *grid = &layout->grid;
    if (look == LOOK_LAST)
        return true;
    bool like_settings = !layout->pairs && grid->kinds[0] == CELL_TEXT && grid->named == NO_LINE;
    if (look == LOOK_MORE_READY)
        return grid->rows >= ENOUGH_ROWS && (found || !like_settings);
    if (grid->rows >= ENOUGH_LIVE_ROWS && (found || !like_settings))
        return true;
    return found && !like_settings &&
           (grid->rows > 1 || grid->first > 0 || !table->options.cut_start);
}

static bool look_for_layout(struct table *table, enum look look, struct error *error)
{
    struct line *lines = calloc(count_held(table) + 1, sizeof *lines);
    if (!lines)
        return error_no_memory(error);
    struct preview preview = {&table->options, lines, locate_lines(table, lines), table->rows.cells,
                              table->handler.entry};
    bool found = detect_layout(&preview, &table->layout, error);
    bool done = !is_settled(table, look, found) || (found && start_rows(table, &preview, error));
    free(lines);
    return done;
}

static bool hold_line(struct table *table, const struct line *line, struct error *error)
{
    if (span_trim(line->text).length == 0 && !memchr(line->text.text, '\t', line->text.length))
        return true;
    if (msgpack_sbuffer_write(&table->held, (const char *)line, sizeof *line) != 0 ||
        msgpack_sbuffer_write(&table->bytes, line->text.text, line->text.length) != 0 ||
        msgpack_sbuffer_write(&table->bytes, " ", 1) != 0)
        return error_no_memory(error);
    bool full = count_held(table) >= PREVIEW_LINES || table->bytes.size >= table->preview_bytes;
    if (!full && count_held(table) < table->next_look_lines)
        return true;
    table->next_look_lines *= 2;
    return look_for_layout(table, full ? LOOK_LAST : LOOK_MORE_READY, error);
}

static bool take_line(void *context, const struct line *line, struct error *error)
{
    struct table *table = context;
    // The Arduino IDE's monitor can put the time of arrival before each line.
    const size_t clock = strlen("12:00:00.000"), prefix = clock + strlen(" -> ");
    struct line bare;
    if (line->text.length >= prefix && line->text.text[2] == ':' &&
        memcmp(line->text.text + clock, " -> ", prefix - clock) == 0) {
        bare = *line;
        bare.text = span_between(line->text.text + prefix, span_end(line->text));
        line = &bare;
    }
    return table->settled ? take_data(table, line, error) : hold_line(table, line, error);
}

bool table_push(struct table *table, const char *bytes, size_t size, struct error *error)
{
    return lines_push(&table->lines, bytes, size, error);
}

bool table_idle(struct table *table, struct error *error)
{
    size_t size = table->bytes.size;
    if (table->settled || size <= table->idle_look_bytes)
        return true;
    // Looking after every line of an endless preamble would take quadratic time.
    bool cheap = size <= CHEAP_LOOK_BYTES && count_held(table) <= CHEAP_LOOK_LINES;
    table->idle_look_bytes = size + (cheap ? 0 : size / 8);
    return look_for_layout(table, LOOK_IDLE, error);
}

bool table_finish(struct table *table, struct error *error)
{
    bool cut = table->options.cut_end && table->lines.partial.size;
    if ((!cut && !lines_finish(&table->lines, error)) ||
        (!table->settled && !look_for_layout(table, LOOK_LAST, error)))
        return false;
    rows_finish(&table->rows);
    struct line last = {{table->lines.partial.data, table->lines.partial.size},
                        table->lines.count + 1};
    if (cut)
        rows_report(&table->rows, TABLE_BAD_LINE, &last, "may have lost its end");
    return !table->tags || entries_finish(&table->rows, table->tags, error);
}
