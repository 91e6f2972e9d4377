#include "proto/base/utf8.h"

#include <stdint.h>

bool is_utf8(const void *bytes, size_t length)
{
    const uint8_t *text = bytes;
    static const uint32_t lowest[] = {0, 0x80, 0x800, 0x10000};
    for (const uint8_t *end = text + length; text < end;) {
        uint32_t code = *text++;
        if (code < 0x80)
            continue;
        size_t more = (code >= 0xc0) + (code >= 0xe0) + (code >= 0xf0);
        if (!more || code >= 0xf8 || (size_t)(end - text) < more)
            return false;
        code &= 0x3fU >> more;
        for (size_t i = 0; i < more; i++, text++) {
            if ((*text & 0xc0) != 0x80)
                return false;
            code = code << 6 | (*text & 0x3f);
        }
        if (code < lowest[more] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000))
            return false;
    }
    return true;
}
