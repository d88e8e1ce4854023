"""A file's bytes as lines of text."""

import codecs
import io
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import IO, Any, NamedTuple, Self

from app.errors import Invalid
from app.files.limits import MAX_RECORD_CHARS

_PIECE = 1 << 16
# Among all that the library knows, a few accents would pass for some rare code page.
_USUAL = ["utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "cp1250", "cp1251", "mac_roman", "cp932", "gb18030"]
_DAMAGED = "The file is damaged, is not text, or mixes encodings. Export it again, as CSV (UTF-8)."


class _Rewound(io.RawIOBase):
    """A file from its start. Closing this, as a text wrapper does, leaves the file open."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._position = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._file.seek(self._position)
        block = self._file.read(len(buffer))
        buffer[: len(block)] = block
        self._position += len(block)
        return len(block)


class TextFile(NamedTuple):
    file: IO[bytes]
    encoding: str

    @classmethod
    def detect(cls, file: IO[bytes]) -> Self:
        return cls(file, codecs.lookup(_detect_encoding(_sample_bytes(file))).name)

    def read_pieces(self) -> Iterator[str]:
        """Give the text in runs of whole lines."""
        with self._open() as text:
            while piece := text.read(_PIECE):
                rest = text.readline(MAX_RECORD_CHARS)
                if len(rest) == MAX_RECORD_CHARS:
                    raise Invalid(
                        f"A line is longer than {MAX_RECORD_CHARS:,} characters. Put one record on each line."
                    )
                piece += rest
                if "\0" in piece:
                    raise Invalid(_DAMAGED)
                # Files that were joined have a byte-order mark at each seam, and DOS ends a file with Ctrl-Z.
                yield piece.removeprefix("\ufeff").replace("\n\ufeff", "\n").removesuffix("\x1a")

    def read_chunks(self, size: int) -> Iterator[str]:
        """Give the text in runs of `size` characters, wherever its lines end."""
        with self._open() as text:
            yield text.read(size).removeprefix("\ufeff")
            while chunk := text.read(size):
                yield chunk

    @contextmanager
    def _open(self) -> Iterator[IO[str]]:
        with io.TextIOWrapper(io.BufferedReader(_Rewound(self.file)), self.encoding, newline="") as text:
            try:
                yield text
            except UnicodeError:
                raise Invalid(_DAMAGED) from None

    def read_start(self) -> str:
        self.file.seek(0)
        return self.file.read(_PIECE).decode(self.encoding, "ignore").removeprefix("\ufeff").lstrip()

    def read_lines(self) -> Iterator[str]:
        return chain.from_iterable(io.StringIO(piece, newline="") for piece in self.read_pieces())

    def ends_in_mid_line(self) -> bool:
        self.file.seek(max(0, self.file.seek(0, io.SEEK_END) - 4))
        return not self.file.read().rstrip(b"\0\x1a").endswith((b"\n", b"\r"))


def _sample_bytes(file: IO[bytes]) -> bytes:
    """Take the bytes that show the encoding: the start of a UTF-16 file, or else its first lines that are not ASCII."""
    file.seek(0)
    start = file.read(_PIECE)
    if b"\0" in start:
        return start
    file.seek(0)
    found = b""
    while len(found) < _PIECE and (piece := file.read(_PIECE) + file.readline(MAX_RECORD_CHARS)):
        if not piece.isascii():
            found += b"".join(line for line in piece.splitlines(keepends=True) if not line.isascii())
    return found


def _detect_encoding(sample: bytes) -> str:
    as_utf8 = sample.decode(errors="replace")
    # UTF-8 with a bad byte is a damaged file, which must not pass for a sound one in another encoding.
    if b"\0" not in sample and 2 * as_utf8.count("\ufffd") <= len(as_utf8) - len(as_utf8.encode("ascii", "ignore")):
        return "utf-8"
    from charset_normalizer import from_bytes

    matches = from_bytes(sample, cp_isolation=_USUAL, threshold=1, preemptive_behaviour=False)
    best = matches.best()
    if not best:
        raise Invalid(_DAMAGED)
    # A pound sign is a sound letter in other code pages too, so a tie goes to the commonest.
    is_western = any("cp1252" in match.could_be_from_charset and match.chaos <= best.chaos + 0.1 for match in matches)
    return "cp1252" if is_western and b"\0" not in sample else best.encoding
