"""Finds the files of a log, and tells their kinds by their first bytes."""

from __future__ import annotations

import glob
import os
import re
import shutil
import sys
from contextlib import nullcontext

from latecomer._core import InputError
from latecomer._logs.sources import Context, File, Parquet, Source
from latecomer._logs.text_sources import Delimited, Json

MAX_FILE_BYTES = 50 * 10**9
MAX_DUMP_BYTES = 20 * 10**6
_OTHER_KINDS = {
    b"PK\x03\x04": "a workbook or a ZIP archive; save or unpack it as CSV",
    b"\xd0\xcf\x11\xe0": "a workbook; save it as CSV",
    b"Obj\x01": "Avro; export it as Parquet, JSON or CSV",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard; unpack it, or use gzip",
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
            start = pipe.read(1024)
            out.write(start)
            # A device such as /dev/zero never ends, and is refused for what it starts with.
            if start.strip(b"\0"):
                shutil.copyfileobj(pipe, out)
    if os.path.getsize(path) > MAX_FILE_BYTES:
        raise InputError(f"{name}: a file has at most 50 GB; export a shorter time")
    with open(path, "rb") as stream:
        return File(name, path, is_gzip=stream.read(2) == b"\x1f\x8b")


def open_source(file: File, context: Context) -> Source | str | None:
    """Return the file as a table, or the text of a state dump, or None if it is empty."""
    with file.open_bytes() as raw:
        magic = raw.read(4)
    if magic == b"PAR1":
        return Parquet(file, context)
    if magic in _OTHER_KINDS:
        raise InputError(f"{file.name}: this is {_OTHER_KINDS[magic]}")
    with file.open_text(context.encoding) as stream:
        head = stream.read(65536)
        if "\0" in head:
            raise InputError(
                f"{file.name}: this is binary, or text in another encoding; for UTF-16 pass --encoding utf-16"
            )
        if re.match(r"\s*\{", head) and re.search(
            r'"[^"]*:\d+\.(hist|total|last|max|ooo|ooi|offs)"\s*:', head[:20000], re.I
        ):
            rest = stream.read(MAX_DUMP_BYTES)
            if stream.read(1):
                raise InputError(f"{file.name}: a state dump has at most 20 MB")
            return head + rest
    if re.fullmatch(r"\s*(\[\s*\]\s*)?", head) and len(head) < 65536:
        return None
    is_json = re.match(r"\s*(\[\s*)?\{", head) or re.match(r'(.*\n){1,3}\{".*\}\s*\n', head)
    return Json(file, context) if is_json else Delimited(file, context)
