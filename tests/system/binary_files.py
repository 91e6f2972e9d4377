"""Workbooks, TDMS files and MAT-files, written byte by byte from each format's specification."""

import ctypes.util
import io
import struct
import zipfile
from xml.sax.saxutils import escape, quoteattr

import numpy as np
import scipy.io

OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
NAMESPACES = f'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main" xmlns:r="{OFFICE}"'


def zipped(parts, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for path, content in parts.items():
            archive.writestr(zipfile.ZipInfo(path), content, method)
    return buffer.getvalue()


def cell(reference, value):
    """`value` is a number, a text, None, or a pair of the cell's attributes and content."""
    if isinstance(value, str):
        value = 't="inlineStr"', f"<is><t>{escape(value)}</t></is>"
    if value is not None and not isinstance(value, tuple):
        value = "", f"<v>{value!r}</v>"
    return f'<c r="{reference}" {value[0]}>{value[1]}</c>' if value else ""


def worksheet(rows):
    lines = (f'<row r="{r}">' + "".join(cell(f"{chr(65 + c)}{r}", x) for c, x in enumerate(row)) +
             "</row>" for r, row in enumerate(rows, 1) if row)
    return f"<worksheet {NAMESPACES}><sheetData>{''.join(lines)}</sheetData></worksheet>"


def relationships(targets):
    return "<Relationships>" + "".join(
        f'<Relationship Id="r{i}" Type="{OFFICE}/{kind}" Target="{target}"/>'
        for i, (kind, target) in enumerate(targets)) + "</Relationships>"


def workbook_parts(sheets, strings=(), formats=(), settings=""):
    """Style n, from 1, has the nth of `formats`, each an id or a code. `strings` are XML."""
    codes = "".join(f'<numFmt numFmtId="{200 + i}" formatCode={quoteattr(code)}/>'
                    for i, code in enumerate(formats) if isinstance(code, str))
    styles = "".join(f'<xf numFmtId="{200 + i if isinstance(code, str) else code}"/>'
                     for i, code in enumerate(formats))
    listed = "".join(f'<sheet name="{name}" r:id="r{i}"/>' for i, name in enumerate(sheets))
    return {
        "_rels/.rels": relationships([("officeDocument", "xl/workbook.xml")]),
        "xl/workbook.xml": f"<workbook {NAMESPACES}>{settings}<sheets>{listed}</sheets></workbook>",
        "xl/_rels/workbook.xml.rels": relationships(
            [*(("worksheet", f"{i}.xml") for i in range(len(sheets))),
             ("styles", "/xl/styles.xml"), ("sharedStrings", "strings.xml")]),
        "xl/styles.xml": f'<styleSheet><numFmts>{codes}</numFmts><cellStyleXfs><xf numFmtId="14"/>'
                         f"</cellStyleXfs><cellXfs><xf/>{styles}</cellXfs></styleSheet>",
        "xl/strings.xml": f"<sst>{''.join(f'<si>{text}</si>' for text in strings)}</sst>",
        **{f"xl/{i}.xml": rows if isinstance(rows, str) else worksheet(rows)
           for i, rows in enumerate(sheets.values())}}


def workbook(*arguments, **options):
    return zipped(workbook_parts(*arguments, **options))


METADATA, NEW_LIST, VALUES, INTERLEAVED, BIG_ENDIAN, DAQMX = 2, 4, 8, 32, 64, 128
TDMS_TYPES = {"i1": 1, "i2": 2, "i4": 3, "i8": 4, "u1": 5, "u2": 6, "u4": 7, "u8": 8, "f4": 9,
              "f8": 10, "b1": 0x21, "c16": 0x10000d}


class Tdms:
    """Makes segments in one byte order."""

    def __init__(self, order="<"):
        self.order = order

    def pack(self, form, *values):
        return struct.pack(self.order + form, *values)

    def string(self, text):
        return self.pack("I", len(text.encode())) + text.encode()

    def stored(self, values):
        """The type's code, and the bytes of each value."""
        values = np.asarray(values)
        if values.dtype.kind == "M":
            since = (values - np.datetime64("1904", "us")).astype(int).tolist()
            pairs = [(us // 10**6, (us % 10**6 << 64) // 10**6) for us in since]
            return 0x44, [self.pack("qQ", *pair) if self.order == ">" else
                          self.pack("Qq", *pair[::-1]) for pair in pairs]
        ordered = values.astype(values.dtype.newbyteorder(self.order))
        return TDMS_TYPES[values.dtype.str[1:]], ordered.view(f"V{values.itemsize}").tolist()

    def object(self, path, index=b"\xff" * 4, properties=None):
        described = self.string(path) + index + self.pack("I", len(properties or {}))
        for name, value in (properties or {}).items():
            code, (data,) = (0x20, [self.string(value)]) if isinstance(value, str) else (
                self.stored([value]))
            described += self.string(name) + self.pack("I", code) + data
        return described

    def segment(self, objects, values, flags=METADATA | NEW_LIST | VALUES):
        metadata = self.pack("I", len(objects)) + b"".join(objects) if flags & METADATA else b""
        return (b"TDSm" + struct.pack("<I", flags | BIG_ENDIAN * (self.order == ">")) +
                self.pack("IQQ", 4713, len(metadata) + len(values), len(metadata)) + metadata +
                values)

    def write(self, channels, properties=None, group="run", interleaved=False):
        """One segment with a new list. `properties` are by channel."""
        objects, columns = [], []
        for name, values in channels.items():
            if isinstance(values[0], str):
                texts = [text.encode() for text in values]
                column = [self.pack("I", end) for end in np.cumsum([*map(len, texts)])] + texts
                index = self.pack("IIIQQ", 28, 0x20, 1, len(values), sum(map(len, column)))
            else:
                code, column = self.stored(values)
                index = self.pack("IIIQ", 20, code, 1, len(values))
            path = "/'{}'/'{}'".format(group, name.replace("'", "''"))
            objects.append(self.object(path, index, (properties or {}).get(name)))
            columns.append(column)
        values = b"".join(map(b"".join, zip(*columns) if interleaved else columns))
        layout = INTERLEAVED if interleaved else 0
        return self.segment(objects, values, METADATA | NEW_LIST | VALUES | layout)


def mat(variables, **options):
    buffer = io.BytesIO()
    scipy.io.savemat(buffer, variables, **options)
    return buffer.getvalue()


def mat_7_3(path, variables):
    """Compressed arrays of doubles, by libmatio."""
    matio = ctypes.CDLL(ctypes.util.find_library("matio"))
    matio.Mat_CreateVer.restype = matio.Mat_VarCreate.restype = ctypes.c_void_p
    file = ctypes.c_void_p(matio.Mat_CreateVer(bytes(path), None, 0x200))
    for name, values in variables.items():
        array = np.asfortranarray(np.atleast_2d(values), float)
        variable = ctypes.c_void_p(matio.Mat_VarCreate(
            name.encode(), 6, 9, array.ndim, array.ctypes.shape, array.ctypes, 0))
        assert matio.Mat_VarWrite(file, variable, 1) == 0
        matio.Mat_VarFree(variable)
    assert matio.Mat_Close(file) == 0
    return path.read_bytes()


def mat_object(name, kind):
    """The variable that MATLAB writes for an object such as a table, less its contents."""
    def element(code, data):
        return struct.pack("<II", code, len(data)) + data + bytes(-len(data) % 8)
    return element(14, element(6, struct.pack("<II", 17, 0)) +
                   b"".join(element(1, text.encode()) for text in (name, "MCOS", kind)))
