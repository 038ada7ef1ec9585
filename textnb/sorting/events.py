"""What a sort or an undo says of each file."""

from typing import NamedTuple

from textnb.core.document import Record
from textnb.core.progress import Notice, Progress
from textnb.disk.moving import StillOpen, Unmovable


class FileEvent(NamedTuple):
    """What was done about one file, or in a dry run would be."""

    file: str
    # Where it is now, or None if it stays.
    to: str | None = None
    # The likeliest folder, also for a file that stays.
    folder: str | None = None
    probability: float | None = None
    words: str = ""
    # Why it stays.
    reason: str | None = None
    # Whether it stays only because a program has it open.
    still_open: bool = False

    def staying(self, reason: Unmovable) -> "FileEvent":
        return self._replace(reason=str(reason), still_open=isinstance(reason, StillOpen))

    def failed(self, error: OSError, progress: Progress) -> "FileEvent":
        cause = error.strerror or str(error)
        progress.tell(Notice("failure", f"{self.file}: cannot be moved: {cause}. It is left where it was."))
        return self._replace(reason=cause)

    def record(self) -> Record:
        return {name: value for name, value in self._asdict().items() if name != "still_open"}
