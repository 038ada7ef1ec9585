"""The places in a library that are no shelves: nothing is learned from them, or filed into them."""

import os
import re
import unicodedata
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from textnb.core.patterns import regex
from textnb.disk.paths import expanded
from textnb.errors import CorpusError

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_IGNORE_FILE = ".textnbignore"
_OF_PROGRAMS = regex(
    r"node_modules|bower_components|site-packages|__pycache__|(?:x?wechat|tencent)[ _]files"
    # What macOS shows as one file.
    r"|.+\.(?:app|bundle|framework|plugin|kext|pkg|xcodeproj|xcworkspace|xcassets|playground|pages|numbers"
    r"|key|rtfd|textbundle|scriv|band|logicx|fcpbundle|theater|\w+library|lrdata|sparsebundle|vmwarevm|pvm"
    r"|utm|dtbase2|graffle|mbox|abbu|download|workflow|scptd|egg-info|dist-info)",
    re.IGNORECASE,
)
# What a browser adds to a saved page's name, for the folder of its pictures.
_OF_A_PAGE = regex(r"(.+)(?:[_.-]files|_文件|_檔案|-Dateien|_fichiers|_archivos)")
_PROJECT_MARKS = {
    *(".git", ".hg", ".svn", "package.json", "pyproject.toml", "setup.py", "pyvenv.cfg", "conda-meta"),
    *("Cargo.toml", "go.mod", "pom.xml", "build.gradle", "build.gradle.kts", "CMakeLists.txt", "Makefile"),
    *("Gemfile", "composer.json", "Package.swift", "pubspec.yaml", "mix.exs", ".idea", "ProjectSettings"),
}
_PROJECT_SUFFIXES = (".sln", ".csproj", ".vcxproj", ".xcodeproj", ".Rproj")
_JUNK_DRAWER = regex(
    r"(?:(?:my|old|other|random|misc)[ _-]?)*"
    r"(?:misc|miscellaneous|miscellany|others?|stuff|junk|random|various|assorted|sundry|general|te?mp"
    r"|temporary|odds and ends|to[ _-]?(?:sort|file)|(?:un|not |to be )(?:sorted|filed|categori[sz]ed)|dump"
    r"|trash|inbox|downloads?|desktop|new folder|untitled folder)(?:[ _-](?:files|docs|documents|stuff))?"
    r"|(?:其他|其它|杂项|雜項|杂物|杂|杂七杂八|乱七八糟|未分类|未分類|未整理|待整理|待分类|临时|下载|桌面|新建)"
    r"(?:文件夹|文件|资料|文档)?",
    re.IGNORECASE,
)


class Exclusions:
    """The user's patterns have gitignore's syntax, and overrule what we would take a folder for."""

    def __init__(self, root: Path, patterns: Sequence[str]) -> None:
        """Those of the library's own file come first."""
        # Notepad adds ".txt" to the name, and Explorer hides that.
        saved = [*_lines_of(root / _IGNORE_FILE), *_lines_of(root / f"{_IGNORE_FILE}.txt")]
        self.lines = [*map(_with_slashes, [*saved, *patterns])]
        self._spec = _compiled(self.lines) if self.lines else None

    def says(self, path: str) -> bool | None:
        """Whether the user has excluded it, or None if no pattern tells. A folder's path ends in "/"."""
        return self._spec.check_file(_folded(path), separators=("/",)).include if self._spec else None

    def is_junk_drawer(self, folder: str) -> bool:
        """What lies in one shows what belongs nowhere, so it is learned from but gets nothing."""
        return _names_a_drawer(folder.rpartition("/")[2]) and self.says(f"{folder}/") is not False


def _names_a_drawer(name: str) -> bool:
    return bool(_JUNK_DRAWER.fullmatch(name.strip("0123456789_-.!()（） ")))


def belongs_to_a_program(folder: Path) -> bool:
    """Whether it is a code project, a package or the like. Moving a file in or out could break it."""
    if _OF_PROGRAMS.fullmatch(folder.name):
        return True
    # A stray "setup.py" makes no project of "Downloads".
    if _names_a_drawer(folder.name):
        return False
    page = _OF_A_PAGE.fullmatch(folder.name)
    if page and any(os.path.lexists(folder.parent / f"{page[1]}{end}") for end in (".html", ".htm")):
        return True
    try:
        names = os.listdir(folder)  # noqa: PTH208 (names alone are quicker)
    except OSError:
        return False
    return is_project(names) or bool(
        page and any(name.endswith((".css", ".js", ".download")) for name in names)
    )


def is_project(names: Collection[str]) -> bool:
    """Whether a folder that holds these is one."""
    return not _PROJECT_MARKS.isdisjoint(names) or any(name.endswith(_PROJECT_SUFFIXES) for name in names)


def with_patterns(remembered: Sequence[str], given: Sequence[str], root: Path) -> list[str]:
    """Each given pattern is added to the remembered ones, and an empty one drops those before it."""
    patterns = [*remembered]
    for pattern in given:
        pattern = _from_root(pattern, root)
        patterns = [*(old for old in patterns if old != pattern), pattern] if pattern else []
    return patterns


def _from_root(pattern: str, root: Path) -> str:
    """A shell completes a folder's path from the current folder, and not from the library."""
    path = expanded(pattern)
    if len(path.parts) > 1 and (real := path.resolve()).is_relative_to(root) and real != root:
        below = real.relative_to(root).as_posix()
        return "/" + (re.sub(r"[][*?\\]", r"\\\g<0>", below) if os.path.lexists(real) else below)
    return pattern


def _with_slashes(pattern: str) -> str:
    """A backslash before a letter or a digit, or at the end, escapes nothing: it is of a Windows path."""
    return re.sub(r"(\\\W)|\\", lambda match: match[1] or "/", pattern)


def _folded(text: str) -> str:
    """macOS and Windows take "archive" for "Archive", and macOS may store "é" as two characters."""
    return unicodedata.normalize("NFC", text).lower()


def _lines_of(file: Path) -> list[str]:
    if not file.exists():
        return []
    from textnb.content.files import read_text

    return read_text(file).splitlines()


def _compiled(lines: Sequence[str]) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines(map(_folded, lines), backend="simple")
    except (ValueError, re.error) as error:
        raise CorpusError(f"{error}. Correct it, in --exclude or in {_IGNORE_FILE}.") from error
