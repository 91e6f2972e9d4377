"""Adding to the database of a daemon that is not running."""

import struct
import zlib

from harness import pack


def append_samples(daemon, name, seq, rows):
    """Journals samples as format 1 did, with no results. Each earlier one gave one result."""
    (session,), = daemon.sql("SELECT id FROM sessions WHERE name = ?", name)
    sent, data = seq + len(rows), pack(rows)
    checksum = zlib.crc32(struct.pack("<4Q", session, 1, seq, sent) + data)
    daemon.sql("INSERT INTO journal SELECT max(id) + 1, ?, 1, ?, max(time), '', ?, ?, ? "
               "FROM journal", session, seq, sent, checksum, data)
    daemon.sql("UPDATE sessions SET tail = ifnull(tail, (SELECT max(id) FROM journal)) "
               "WHERE id = ?", session)
