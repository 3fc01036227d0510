"""A run folder or a policy file that has been opened for reading."""

from pathlib import Path

from peephole import _core
from peephole.backends.selection import EncoderLike, backend_factory
from peephole.errors import Error, printable
from peephole.settings import Value


def named_encoder(folder: Path) -> str | None:
    """For commands that run a folder's task anyway, and so trust what its settings name."""
    return str(dict(_core.stored_settings(folder)).get("net.encoder", "")) or None


class SavedRun:
    """Reads the policy at once, and the other files only when they are needed."""

    def __init__(self, path: Path, device: str = "cpu", encoder: EncoderLike | None = None) -> None:
        self._whole = path.is_dir()
        self.device, self.backend_factory = (
            printable(device),
            backend_factory(encoder, trusted=False),
        )
        file = path / _core.POLICY if self._whole else path
        self.policy = _core.Policy.load(file, self.device, self.backend_factory)
        self._folder = (path if self._whole else path.parent).absolute()

    def settings(self) -> dict[str, Value]:
        """Empty if no config.toml lies beside the policy."""
        if not (self._folder / _core.CONFIG).exists():
            return {}
        return {key: value for key, value in _core.stored_settings(self._folder) if key != "format"}

    def folder_to_train(self) -> Path:
        if not self._whole:
            raise Error("a policy file has no optimiser state. To train on, load its run folder.")
        return self._folder

    def copy_to(self, target: Path) -> None:
        names = [_core.CONFIG]
        if self._whole:
            names += [_core.METRICS, _core.CHECKPOINT, _core.BEST_POLICY]
        elif target.exists() and target.samefile(self._folder):
            raise Error(f"saving one policy file to its own folder, {target}, would drop the run")
        _core.copy_run(self.policy, self._folder, names, target)
