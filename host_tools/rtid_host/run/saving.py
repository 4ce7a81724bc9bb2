"""Where a run's model is written, so that a reset never costs a model that was saved before it."""

from itertools import count
from pathlib import Path

from rtid.event_log import EventLog
from rtid.online import OnlineModel


class Saving:
    def __init__(self, asked: Path | None, resumed: OnlineModel | None = None) -> None:
        """`asked` is that of --save. It may be the file that `resumed` came from."""
        self.asked = self.path = asked
        # A reset starts a new log, so the log stands for the model that the file holds.
        self._held: EventLog | None = resumed.log if resumed and asked and asked.exists() else None

    def save(self, model: OnlineModel, row: int) -> Path:
        path = self.path or _unused(Path("model.rtid"), row)
        if self.asked and self._would_lose(model, path):
            path = _unused(self.asked, row)
        model.save(path)
        if self.asked:
            self.path, self._held = path, model.log
        return path

    def _would_lose(self, model: OnlineModel, path: Path) -> bool:
        if self._held is None:
            return path.is_file() and not model.engine.counts().samples
        return path.is_file() and self._held is not model.log

    def remarks(self) -> tuple[str, ...]:
        if self.path == self.asked:
            return ()
        return (f"{self.asked} is left as it was before the reset. The last model is in {self.path}.",)


def _unused(like: Path, row: int) -> Path:
    names = (like.with_stem(f"{like.stem}-{row}{f'-{again}' if again else ''}") for again in count())
    return next(name for name in names if not name.exists())
