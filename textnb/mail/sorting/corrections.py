"""What the user has said of mail since the last run, by moving it or by marking it with a keyword."""

from collections.abc import Iterator, Mapping, Sequence

from textnb.core.document import Label
from textnb.core.labels import is_spam
from textnb.core.progress import Notice
from textnb.mail.judge import Judge
from textnb.mail.sorting.journal import Event
from textnb.mail.sorting.lessons import Lesson, Teacher
from textnb.mail.sorting.memory import Status
from textnb.mail.sorting.reader import batches
from textnb.mail.sorting.routes import Routes
from textnb.mail.sorting.tracking import Tracker
from textnb.mail.teaching import likeliest, spam_label
from textnb.mailbox.folders import Folder, RefusedFolderError

# How many of a server folder's newest messages are searched for mail that has left the junk folder.
# A memory whose digests need whole messages can afford only a tenth.
_SOUGHT_AMONG = 200


class Corrections:
    """For a run that has scanned the folders of its routes."""

    def __init__(self, judge: Judge, routes: Routes, tracker: Tracker) -> None:
        self._judge, self._model, self._routes = judge, judge.model, routes
        self._tracker, self._account, self._memory = tracker, tracker.account, tracker.memory

    def learn(self) -> Iterator[Event]:
        watched = self._routes.folders
        yield from self._learn({f: {other.id for other in watched} - {f.id} for f in watched}, watched)
        for junk in watched[1:]:
            if self._is_junk(junk) and self._memory.missing(junk.id):
                yield from self._learn({folder: {junk.id} for folder in self._searched_for_rescues(junk)}, [])
                self._memory.note_sought(junk.id)
                self._tracker.forget_missing_folders()

    def _is_junk(self, folder: Folder) -> bool:
        return self._account.role(folder) == "spam"

    def _learn(self, origins: Mapping[Folder, set[str]], marked_in: Sequence[Folder]) -> Iterator[Event]:
        """From the mail that has come to each folder from one of its origins, and from new marks."""
        moves = {
            folder: self._lessons(
                folder, self._memory.corrections(folder.id, others), self._labels_in(folder)
            )
            for folder, others in origins.items()
        }
        marks = {folder: self._new_marks(folder) for folder in marked_in}
        by_marks = [lesson for folder, some in marks.items() if some for lesson in self._marked(folder, some)]
        # Where a message has both, the move counts.
        lessons = {lesson.digest: lesson for lesson in by_marks}
        lessons |= {lesson.digest: lesson for some in moves.values() for lesson in some.values() if lesson}
        yield from Teacher(self._judge, self._tracker).teach([*lessons.values()])
        for folder, some in moves.items():
            self._memory.note_corrected(folder.id, some, origins[folder])
        for folder, by_key in marks.items():
            self._memory.note_marks(folder.id, by_key)
        # Mail that was left in the inbox and is now marked as spam is to be judged again.
        junked = {m.message.key for m in by_marks if m.folder is self._routes.inbox and is_spam(m.label)}
        if junked:
            self._memory.reopen(junked & {*self._memory.left(Status.SURE), *self._memory.left(Status.UNDONE)})

    def _labels_in(self, folder: Folder) -> list[Label]:
        labels = self._routes.labels_in(folder)
        # Set-up has learned such folders as ham, whatever topics their mail has.
        is_plain = self._account.is_saved and "ham" in labels and self._account.role(folder) == "good"
        return ["ham"] if is_plain else labels

    def _lessons(
        self, folder: Folder, keys: Sequence[str], labels: Sequence[Label]
    ) -> dict[bytes, Lesson | None]:
        """By digest, for those that can be read. None where there is nothing to learn."""
        digests, parse = (
            self._memory.present(folder.id) if keys else {},
            self._model.current().featurizer.read_mail,
        )
        found: dict[bytes, Lesson | None] = {}
        for batch in batches(keys):
            for message in self._tracker.reader.messages(folder, batch, parse):
                digest, document = digests[message.key], message.document
                found[digest] = None
                if labels and (document.text or document.fields):
                    found[digest] = Lesson(folder, message, digest, likeliest(self._model, document, labels))
        return found

    def _new_marks(self, folder: Folder) -> dict[str, bool]:
        """By key, whether each says spam."""
        if not (marks := {} if folder.is_trash else folder.marks()):
            return {}
        digests, seen = self._memory.present(folder.id), self._memory.marks()
        return {
            key: marks[key]
            for key, digest in digests.items()
            if key in marks and marks[key] != seen.get(digest)
        }

    def _marked(self, folder: Folder, marks: Mapping[str, bool]) -> Iterator[Lesson]:
        """Some mail programs mark all that lies in a folder, which teaches only where the model is wrong."""
        is_junk, digests = self._is_junk(folder), self._memory.present(folder.id)
        good = [label for label in self._labels_in(folder) if not is_spam(label)]
        labels = {
            True: [spam_label(self._model.current().labels)],
            False: good or self._labels_in(self._routes.inbox),
        }
        memory, judge = self._memory, self._judge
        if memory.journal.last_sorted is None and memory.history.caution().shift is None:
            # Earlier releases kept no record of keywords, so those of the mail that they saw may be stale.
            marks = {key: marks[key] for key in memory.new(folder.id) if key in marks}
        contrary = [key for key, spam in marks.items() if spam != is_junk]
        yield from filter(None, self._lessons(folder, contrary, labels[not is_junk]).values())
        # A mark on what we have moved here may only echo our own verdict.
        alike = [
            key
            for key, spam in marks.items()
            if spam == is_junk and not memory.journal.own_move(digests[key])
        ]
        lessons = [*filter(None, self._lessons(folder, alike, labels[is_junk]).values())]
        verdicts = map(judge.rule.verdict, judge.predictions([lesson.message.document for lesson in lessons]))
        right = "spam" if is_junk else "ham"
        yield from (lesson for lesson, verdict in zip(lessons, verdicts, strict=True) if verdict != right)

    def _searched_for_rescues(self, junk: Folder) -> Iterator[Folder]:
        """Scan the good folders that are not watched. Mostly, the mail has just been deleted."""
        watched = {folder.id for folder in self._routes.folders}
        newest = _SOUGHT_AMONG if self._memory.by_headers else _SOUGHT_AMONG // 10
        # If the junk folder itself is gone, its mail was not rescued. It may lie under a new name.
        origins = [junk] if junk.exists() else []
        for folder in self._tracker.mailbox.folders():
            if folder.id not in watched and self._account.role(folder) in ("good", "topic"):
                try:
                    self._tracker.scan(folder, origins, newest if folder.remote else None)
                except RefusedFolderError as error:
                    self._tracker.progress.tell(
                        Notice("warning", f"Rescued mail was not looked for in {error}")
                    )
                else:
                    yield folder
