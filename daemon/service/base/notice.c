#include "daemon/service/base/notice.h"

#include "proto/rpc/wire.h"

void notice_write(const struct notice *notice, const char *key, struct writer *writer)
{
    writer_map(writer, key);
    writer_integer(writer, "subscription", (int64_t)notice->subscription);
    writer_text(writer, "session", notice->session);
    if (notice->body) {
        writer_entries(writer, notice->body);
    } else {
        size_t width = layout_result_width(notice->layout);
        writer_integer(writer, "width", (int64_t)width);
        writer_integer(writer, "next",
                       (int64_t)notice->rows[(notice->count - 1) * width + RESULT_SEQ] + 1);
        wire_write_rows(writer, "rows", notice->rows, notice->count, width, notice->packed);
    }
    writer_end(writer);
}
