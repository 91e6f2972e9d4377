// Files that the build makes part of a program.
#pragma once

// Declares `name`, the text of the file at `path`, which is looked for as an #include would be.
// The compiler does not track the file, so the .mk file must name it as a prerequisite.
#define EMBED_TEXT(name, path)                                                                     \
    __asm__(".pushsection .rodata\n" #name ":\n.incbin \"" path "\"\n.byte 0\n.popsection");       \
    extern const char(name)[] __attribute__((visibility("hidden")))
