base: &b {na: 2, nk: 0x1f}
copy: *b
list:
  - .nan
  - "q\t"
  - !!str 5
  - |
    text
? [k]
: ~
