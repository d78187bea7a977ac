"""Finds the files of a log, and tells their kinds by their first bytes."""

import glob
import gzip
import io
import os
import re
import sys
from contextlib import nullcontext, suppress

from latecomer._core import InputError
from latecomer._logs.delimited import Delimited, find_header
from latecomer._logs.records import REMARK, Json, has_pairs, is_json, pairs_as_json
from latecomer._logs.sources import Context, File, Parquet, Source

MAX_FILE_BYTES = 50 * 10**9
MAX_DUMP_BYTES = 20 * 10**6
MAX_EXPANSION = 500
_GZIP, _PARQUET = b"\x1f\x8b", b"PAR1"
_OTHER_KINDS = {
    b"PK\x03\x04": "a workbook or a ZIP archive; save or unpack it as CSV",
    b"\xd0\xcf\x11\xe0": "a workbook; save it as CSV",
    b"Obj\x01": "Avro; export it as Parquet, JSON or CSV",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard; unpack it, or use gzip",
    b"\xfd7zX": "compressed with xz; unpack it, or use gzip",
    b"BZh9": "compressed with bzip2; unpack it, or use gzip",
}


def expand(pattern: str) -> list[str]:
    """List the files that a path, a folder or a pattern stands for, with shard 2 before shard 10."""
    path = os.path.expanduser(pattern)
    if path == "-" or (os.path.exists(path) and not os.path.isdir(path)):
        return [path]
    if "://" in path:
        raise InputError(f"{pattern}: logs are read only from this machine; download it first")
    found = glob.glob(os.path.join(glob.escape(path), "**", "[!_]*") if os.path.isdir(path) else path, recursive=True)
    if files := [each for each in found if os.path.isfile(each)]:
        return sorted(files, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(30), name))
    raise InputError(f"{pattern}: no such file")


def local_file(name: str, context: Context) -> File:
    """Locate a file. A pipe is kept in a scratch file, since a log may have to be read twice."""
    path = os.path.abspath(name)
    if name == "-" or not os.path.isfile(name):
        path = context.scratch_file()
        with nullcontext(sys.stdin.buffer) if name == "-" else open(name, "rb") as pipe, open(path, "wb") as out:
            block = pipe.read(65536)
            # A device such as /dev/urandom never ends, and is refused for what it starts with.
            is_junk = b"\0" in block and not (context.encoding or block.startswith((_GZIP, _PARQUET)))
            while out.write(block) and not is_junk and out.tell() <= MAX_FILE_BYTES:
                block = pipe.read(1 << 20)
    size = os.path.getsize(path)
    with open(path, "rb") as stream:
        file = File(name, path, is_gzip=stream.read(2) == _GZIP)
    expansion = _expansion(path) if file.is_gzip else 1
    if size * expansion > MAX_FILE_BYTES:
        raise InputError(f"{name}: a file has at most 50 GB, once unpacked; export a shorter time")
    if expansion > MAX_EXPANSION and size * expansion > 10**8:
        raise InputError(
            f"{name}: it expands {expansion:,.0f} times, and the limit is {MAX_EXPANSION}; if it is a log, unpack it"
        )
    return file


def _expansion(path: str) -> float:
    """Estimate from its start how many times larger a gzip file is once unpacked."""
    with open(path, "rb") as packed:
        start = packed.read(200_000)
    unpacked = 0
    with gzip.open(io.BytesIO(start)) as stream, suppress(EOFError):
        while block := stream.read1(1 << 20):
            unpacked += len(block)
    return unpacked / len(start)


def open_source(file: File, context: Context) -> Source | str | None:
    """Return the file as a table, or the text of a state dump, or None if it is empty."""
    with file.open_bytes() as raw:
        magic = raw.read(4)
    if magic == _PARQUET:
        return Parquet(file, context)
    if magic in _OTHER_KINDS:
        raise InputError(f"{file.name}: this is {_OTHER_KINDS[magic]}")
    with file.open_text(context.encoding) as stream:
        head = stream.read(65536)
        if "\0" in head:
            raise InputError(
                f"{file.name}: this is binary, or text in another encoding; for UTF-16 pass --encoding utf-16"
            )
        body = REMARK.sub("", head)
        if re.match(r"\s*\{", body) and re.search(r':\d+\.(hist|total|last|max|ooo|ooi|offs)"\s*:', body[:20000], re.I):
            rest = stream.read(MAX_DUMP_BYTES)
            if stream.read(1):
                raise InputError(f"{file.name}: a state dump has at most 20 MB")
            return REMARK.sub("", head + rest)
    if re.fullmatch(r"\s*(\[\s*\]\s*)?", head) and len(head) < 65536:
        return None
    if is_json(body):
        return Json(file, context)
    header = find_header(file, context)
    if not header.is_familiar and has_pairs(head):
        return pairs_as_json(file, context)
    return Delimited(file, header, context)
