"""Ways to write archives and Outlook messages."""

import io
import struct
import tarfile
import zipfile

_END, _FREE = 0xFFFFFFFE, 0xFFFFFFFF


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def tarred(files, compression="gz", **options):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode=f"w:{compression}", **options) as archive:
        for name, content in files.items():
            member = name if isinstance(name, tarfile.TarInfo) else tarfile.TarInfo(name)
            raw = content.encode() if isinstance(content, str) else content
            member.size = len(raw)
            archive.addfile(member, io.BytesIO(raw))
    return data.getvalue()


def compound_file(tree):
    """As [MS-CFB] has it, from nested dictionaries. Zeros fill each stream to one sector of 4,096 bytes."""
    entries, streams = [], []

    def add(name, content, sibling):
        number = len(entries)
        entries.append(None)
        child, start, size = _FREE, _END, 0
        if isinstance(content, dict):
            for inner in content.items():
                child = add(*inner, child)
        else:
            start, size = 2 + len(streams), 4096
            streams.append(content)
        kind, title = 5 if not number else 2 if size else 1, f"{name}\0".encode("utf-16-le")
        fields = title, len(title), kind, 1, _FREE, sibling, child, start, size
        entries[number] = struct.pack("<64sHBB3I36xIQ", *fields)
        return number

    add("Root Entry", tree, _FREE)
    numbers = 0x3E, 4, 0xFFFE, 12, 6, 1, 1, 1, 0, 4096, _END, 0, _END, 0, 0, *[_FREE] * 108
    header = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + struct.pack("<16x5H6x118I", *numbers)
    table = struct.pack("<1024I", 0xFFFFFFFD, *[_END] * (1 + len(streams)), *[_FREE] * (1022 - len(streams)))
    return b"".join(sector.ljust(4096, b"\0") for sector in (header, table, b"".join(entries), *streams))


def outlook(properties, code_page=1252):
    """Keys are four digits for a text, eight for bytes with their type, or the name of a folder."""

    def streams(folder):
        for key, value in folder.items():
            if isinstance(value, dict):
                yield key, dict(streams(value))
            elif isinstance(value, str):
                yield f"__substg1.0_{key}001F", value.encode("utf-16-le")
            else:
                yield f"__substg1.0_{key}", value

    numbers = bytes(32) + b"".join(struct.pack("<IIQ", tag, 6, code_page) for tag in (0x3FFD0003, 0x3FDE0003))
    return compound_file({"__properties_version1.0": numbers, **dict(streams(properties))})
