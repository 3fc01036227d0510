from collections.abc import Callable, Mapping, Sequence
import enum
import os
import pathlib
from typing import Annotated, Final, overload

import numpy
from numpy.typing import NDArray


class Scale(enum.Enum):
    NOT_TUNED = 0

    LINEAR = 1

    LOG = 2

    LOG_OF_COMPLEMENT = 3

    CHOICE = 4

class Setting:
    def __init__(self, key: str, initial: bool | int | float | str | Sequence[int], help: str, low: float, high: float, on_resume: bool = False) -> None: ...

    @property
    def key(self) -> str: ...

    @property
    def initial(self) -> bool | int | float | str | list[int]: ...

    @property
    def help(self) -> str: ...

    @property
    def low(self) -> float: ...

    @property
    def high(self) -> float: ...

    @property
    def choices(self) -> list[str]: ...

    @property
    def on_resume(self) -> bool: ...

    @property
    def in_evaluation(self) -> bool: ...

    @property
    def in_training(self) -> bool: ...

    @property
    def scale(self) -> Scale: ...

    @property
    def legacy(self) -> bool | int | float | str | list[int] | None: ...

    @property
    def allowed(self) -> str: ...

def with_legacy_values(declared: Sequence[Setting], stored: Sequence[tuple[str, bool | int | float | str | Sequence[int]]]) -> list[tuple[str, bool | int | float | str | list[int]]]: ...

class Settings:
    @property
    def values(self) -> list[tuple[str, bool | int | float | str | list[int]]]: ...

def read_toml(path: str | os.PathLike) -> list[tuple[str, bool | int | float | str | list[int]]]: ...

def toml_text(value: bool | int | float | str | Sequence[int]) -> str: ...

def nearest(word: str, names: Sequence[str]) -> str: ...

class Kind(enum.Enum):
    BOX = 0

    DISCRETE = 1

    MULTI_DISCRETE = 2

    MULTI_BINARY = 3

    IMAGE = 4

class Part:
    def __init__(self, kind: Kind, path: Sequence[str], shape: Sequence[int], low: Sequence[float], high: Sequence[float], discrete_first: int = 0, nesting: str = '') -> None: ...

    @property
    def discrete_first(self) -> int: ...

    @property
    def nesting(self) -> str: ...

    @property
    def kind(self) -> Kind: ...

    @property
    def path(self) -> list[str]: ...

    @property
    def shape(self) -> list[int]: ...

    @property
    def low(self) -> list[float]: ...

    @property
    def high(self) -> list[float]: ...

    @property
    def geometry(self) -> tuple[int, int, int, int]:
        """
        An image's planes, height and width, and how many planes are interleaved.
        """

class Spaces:
    def __init__(self, observation: Sequence[Part], action: Part, masked: bool) -> None: ...

    @property
    def observation(self) -> list[Part]: ...

    @property
    def action(self) -> Part: ...

    @property
    def masked(self) -> bool: ...

    def validate(self) -> None: ...

    def describe(self) -> str: ...

    def to_json(self) -> str: ...

    @staticmethod
    def from_json(text: str) -> Spaces: ...

def has_file(path: str | os.PathLike) -> bool: ...

def read_file(path: str | os.PathLike) -> bytes: ...

def read_start(path: str | os.PathLike, size: int) -> bytes: ...

def refuse_to_replace(path: str | os.PathLike) -> None: ...

@overload
def replace_file(path: str | os.PathLike, text: str) -> None: ...

@overload
def replace_file(path: str | os.PathLike, bytes: bytes) -> None: ...

def replace_files(folder: str | os.PathLike, files: Sequence[tuple[str, str | None]]) -> None: ...

class TemporaryFolder:
    @staticmethod
    def create(parent: str | os.PathLike | None) -> TemporaryFolder: ...

    @staticmethod
    def clear_abandoned() -> None: ...

    @property
    def path(self) -> pathlib.Path: ...

    def close(self) -> None: ...

def available_cores() -> int: ...

def has_default_action(signal: int) -> bool:
    """
    Unlike signal.getsignal, it knows of the handlers that C libraries set.
    """

class Batch:
    """Its arrays are views, which each step overwrites."""

    def __init__(self, spaces: Spaces, num_envs: int) -> None: ...

    def begin_masks(self, spaces: Spaces) -> None: ...

    @property
    def observations(self) -> NDArray[numpy.float32]: ...

    @property
    def masks(self) -> NDArray[numpy.uint8]: ...

    @property
    def rewards(self) -> NDArray[numpy.float32]: ...

    @property
    def terminated(self) -> NDArray[numpy.uint8]: ...

    @property
    def retired(self) -> NDArray[numpy.uint8]: ...

    @property
    def truncated(self) -> NDArray[numpy.uint8]: ...

    @property
    def final_observations(self) -> NDArray[numpy.float32]: ...

class Picture:
    @property
    def pixels(self) -> NDArray[numpy.uint8]: ...

    @property
    def seen(self) -> list[int]: ...

class Env:
    @property
    def spaces(self) -> Spaces: ...

    @property
    def agents_per_world(self) -> int: ...

    def reset(self, seeds: Sequence[int], batch: Batch) -> None: ...

    def step(self, actions: Sequence[float], batch: Batch) -> None:
        """The actions of all environments, in one flat list."""

    def statistics(self, env_id: int) -> list[tuple[str, float]]: ...

    def render(self, env_id: int) -> Picture: ...

    def close(self) -> None: ...

class Task:
    @property
    def id(self) -> str: ...

    @property
    def summary(self) -> str: ...

    @property
    def parameters(self) -> list[Setting]: ...

    @property
    def baselines(self) -> list[tuple[str, list[tuple[str, bool | int | float | str | list[int]]]]]: ...

    @property
    def actions(self) -> list[str]: ...

    @property
    def open_parameters(self) -> bool: ...

    def make(self, settings: Settings, num_envs: int) -> Env: ...

def logged_columns(task: Task, settings: Settings, spaces: Spaces) -> list[tuple[str, list[str]]]: ...

def builtin_tasks() -> list[Task]: ...

def names_a_model(task: str) -> bool: ...

def model_task(path: str | os.PathLike) -> Task: ...

def state_visible_value(path: str | os.PathLike, horizon: int) -> float: ...

def python_task(id: str, parameters: Sequence[Setting], open_parameters: bool, make: Callable[[Settings, int], Env], threaded: bool = False, preset: str = '', own_distractors: bool = False) -> Task: ...

def gymnasium_envs(source: object) -> Env: ...

def gymnasium_vector(vector: object) -> Env: ...

def gymnasium_workers(workers: object) -> Env: ...

class SeriesType(enum.Enum):
    REAL = 0

    INTEGER = 1

    TIME = 2

    NAME = 3

class Series:
    @staticmethod
    def of_names(name: str, codes: Annotated[NDArray[numpy.int32], dict(shape=(None,), order='C', writable=False)], labels: Sequence[str]) -> Series:
        """A missing name has the code -1."""

    @staticmethod
    def of_times(name: str, ticks: Annotated[NDArray[numpy.int64], dict(shape=(None,), order='C', writable=False)], ticks_per_second: int, seconds: Annotated[NDArray[numpy.float64], dict(shape=(None,), order='C', writable=False)]) -> Series:
        """A missing time is the least integer."""

    @property
    def name(self) -> str: ...

    @property
    def type(self) -> SeriesType: ...

    @property
    def labels(self) -> list[str]: ...

    @property
    def reals(self) -> Annotated[NDArray[numpy.float64], dict(writable=False)]: ...

    @property
    def integers(self) -> Annotated[NDArray[numpy.int64], dict(writable=False)]: ...

    @property
    def codes(self) -> Annotated[NDArray[numpy.int32], dict(writable=False)]: ...

    def as_names(self) -> Series: ...

class Use(enum.Enum):
    VALUE = 0

    QUANTITY = 1

    TIME = 2

    ACTION = 3

    ID = 4

    CATEGORY = 5

class Notation:
    def __init__(self, decimal: str, missing: Sequence[str], codes_are_names: bool) -> None: ...

class SeriesReader:
    def __init__(self, name: str, use: Use, notation: Notation, keep_texts: bool) -> None: ...

    def is_number(self, text: str) -> bool: ...

    def next_source(self) -> None: ...

    @property
    def must_read_again(self) -> bool: ...

    def finish(self) -> tuple[Series, list[str]]:
        """The series, and warnings."""

def read_arrow_stream(stream: object, readers: Sequence[SeriesReader], earlier: int, threads: int) -> tuple[int, str]:
    """The rows read, and the message of an error that stopped it."""

def is_numeral(text: str, decimal: str, flags: bool) -> bool: ...

class DataFrame:
    def __init__(self) -> None: ...

    @property
    def columns(self) -> list[Series]: ...

    def add_column(self, series: Series) -> None:
        """It empties `series`."""

    def add_source(self, name: str, rows: int, first_number: int) -> None: ...

    def place(self, row: int) -> str: ...

    @staticmethod
    def require_rows(rows: int) -> None: ...

class NetworkLayout:
    @property
    def spec(self) -> str: ...

    @property
    def bf16(self) -> bool: ...

    @property
    def state_width(self) -> int: ...

    @property
    def tried_width(self) -> int: ...

    @property
    def image(self) -> list[int]: ...

    @property
    def slots(self) -> dict[str, list[int]]: ...

    def features_of(self, inputs: Sequence[int]) -> list[int]: ...

class PieceLayout:
    @property
    def kind(self) -> str: ...

    @property
    def delay(self) -> int: ...

    @property
    def first_slot(self) -> int: ...

    @property
    def centre(self) -> float: ...

    @property
    def scale(self) -> float: ...

class RegisterLayout:
    @property
    def source(self) -> str: ...

    @property
    def element(self) -> int: ...

    @property
    def levels(self) -> int: ...

    @property
    def scale(self) -> tuple[float, float, bool]:
        """The centre, the unit and whether it is bounded."""

    @property
    def standardized(self) -> bool: ...

    @property
    def offset(self) -> int: ...

    @property
    def depth(self) -> int: ...

    @property
    def usual(self) -> float: ...

    @property
    def origin(self) -> float: ...

    @property
    def pieces(self) -> list[PieceLayout]: ...

def reads_all(policy: Policy) -> bool:
    """Whether the reserve of its slots holds the observation's features."""

def registers_of(policy: Policy) -> tuple[int, list[RegisterLayout]]:
    """
    The width that the state keeps for registers, and those that lie in it, in order.
    """

MOMENTS_REACH: float = 4.0

def block_types() -> list[tuple[str, str]]:
    """The role and the name of each."""

class Policy:
    @staticmethod
    def load(path: str | os.PathLike, device: str = 'cpu', backends: object | None = None) -> Policy: ...

    @property
    def encoder(self) -> str: ...

    @property
    def memory(self) -> str: ...

    @property
    def remembers(self) -> list[RememberedPiece]: ...

    @property
    def layout(self) -> NetworkLayout: ...

    @property
    def weights(self) -> Annotated[NDArray[numpy.float32], dict(writable=False)]: ...

    @property
    def standardization(self) -> tuple[list[float], list[float], float]:
        """The means, the factors and the limit."""

    @property
    def symbol_standardization(self) -> tuple[list[float], list[float]]:
        """
        The means and the factors of the one-hot features, if they are standardised.
        """

    @property
    def pixel_scale(self) -> tuple[float, float]: ...

    @property
    def reward_units(self) -> tuple[float, float]:
        """The previous reward's origin and factor."""

    @property
    def action_scales(self) -> list[tuple[float, float, bool]]:
        """
        The centre and the unit of each element, and whether it has two bounds.
        """

    @property
    def observed_mask(self) -> int | None:
        """The number of the observation's part that is obeyed as a mask."""

    @property
    def blank(self) -> int: ...

    @property
    def network_spaces(self) -> Spaces: ...

    @property
    def spaces(self) -> Spaces: ...

def observed_mask(spaces: Spaces) -> int | None:
    """The number of the observation's part that is an action mask."""

class Predictor:
    def __init__(self, policy: Policy, seed: int) -> None: ...

    def seed(self, seed: int) -> None: ...

    def outputs(self) -> tuple[Annotated[NDArray[numpy.float32], dict(writable=False)], Annotated[NDArray[numpy.float32], dict(writable=False)]]: ...

    def predict(self, observation: object | None, state: object | None, starts: object | None, deterministic: bool, masks: object | None, rewards: object | None) -> tuple[object, NDArray[numpy.float32]]: ...

class Recording:
    @property
    def frame(self) -> DataFrame: ...

    @property
    def inputs(self) -> list[int | None]: ...

    @property
    def categorical(self) -> list[str]: ...

def record(task: Task, settings: Settings, policy: Policy | None, on_progress: Callable[[int], None]) -> Recording: ...

class RememberedPiece:
    @property
    def variable(self) -> str: ...

    @property
    def index(self) -> int | None: ...

    @property
    def piece(self) -> str: ...

    @property
    def lag(self) -> int: ...

    @property
    def steps(self) -> int: ...

    @property
    def text(self) -> str: ...

    @property
    def meaning(self) -> str: ...

def split_pieces(text: str) -> list[str]: ...

class Runtime:
    def __init__(self, backends: object | None, communicator: object | None) -> None: ...

class Agent:
    @staticmethod
    def create(task: Task, overrides: Sequence[tuple[str, bool | int | float | str | Sequence[int]]], runtime: Runtime) -> Agent: ...

    @staticmethod
    def start(task: Task, overrides: Sequence[tuple[str, bool | int | float | str | Sequence[int]]], folder: str | os.PathLike, runtime: Runtime) -> Agent: ...

    @staticmethod
    def resume(task: Task, overrides: Sequence[tuple[str, bool | int | float | str | Sequence[int]]], folder: str | os.PathLike, runtime: Runtime) -> Agent: ...

    @staticmethod
    def load(task: Task, overrides: Sequence[tuple[str, bool | int | float | str | Sequence[int]]], folder: str | os.PathLike, runtime: Runtime) -> Agent: ...

    def learn(self, total_steps: int, observer: Callable[[], bool]) -> None: ...

    def imitate(self, observations: Annotated[NDArray[numpy.float32], dict(shape=(None, None), order='C', writable=False)], actions: Annotated[NDArray[numpy.float32], dict(shape=(None, None), order='C', writable=False)], rewards: Annotated[NDArray[numpy.float32], dict(shape=(None,), order='C', writable=False)], starts: Annotated[NDArray[numpy.uint8], dict(shape=(None,), order='C', writable=False)], terminated: Annotated[NDArray[numpy.uint8], dict(shape=(None,), order='C', writable=False)], observer: Callable[[int, int], None]) -> None: ...

    def change(self, changes: Sequence[tuple[str, bool | int | float | str | Sequence[int]]]) -> None: ...

    def env_sources(self) -> list: ...

    def start_new_episodes(self) -> None: ...

    def save(self, folder: str | os.PathLike) -> None: ...

    def copy_policy(self) -> Policy: ...

    def close(self) -> None: ...

    @property
    def settings(self) -> Settings: ...

    @property
    def notices(self) -> list[str]: ...

    @property
    def remembers(self) -> list[RememberedPiece]: ...

    @property
    def memory_changes(self) -> list[str]: ...

    @property
    def metrics(self) -> list[tuple[str, int | float]]: ...

class Evaluation:
    @property
    def returns(self) -> list[float]: ...

    @property
    def mean_return(self) -> float: ...

    @property
    def interval(self) -> list[float]: ...

    @property
    def statistics(self) -> dict[str, list[float]]: ...

    @property
    def details(self) -> list[str]: ...

    @property
    def mean_length(self) -> float: ...

class Preset:
    @property
    def name(self) -> str: ...

    @property
    def summary(self) -> str: ...

    @property
    def values(self) -> list[tuple[str, bool | int | float | str | list[int]]]: ...

    @property
    def by_memory(self) -> dict[str, list[tuple[str, bool | int | float | str | list[int]]]]: ...

def mean_interval(values: Sequence[float]) -> list[float]: ...

def success_interval(successes: int, trials: int) -> list[float]: ...

def presets() -> list[Preset]: ...

def declared_settings(task: Task) -> list[Setting]: ...

def bears_on_evaluation(task: Task, key: str) -> bool: ...

def configure(task: Task, overrides: Sequence[tuple[str, bool | int | float | str | Sequence[int]]]) -> Settings: ...

def fixed_difference(stored: Settings, wanted: Settings) -> str: ...

def stored_settings(folder: str | os.PathLike) -> list[tuple[str, bool | int | float | str | list[int]]]: ...

def task_id(overrides: Sequence[tuple[str, bool | int | float | str | Sequence[int]]]) -> str: ...

def evaluate(policy: Policy, task: Task, settings: Settings, on_progress: Callable[[int], None]) -> Evaluation: ...

def copy_run(policy: Policy, source: str | os.PathLike, names: Sequence[str], target: str | os.PathLike) -> None: ...

def replace_run(folder: str | os.PathLike, files: Mapping[str, bytes]) -> None: ...

def require_our_run(folder: str | os.PathLike) -> None: ...

def is_run_on(folder: str | os.PathLike, task_id: str) -> bool: ...

CONFIG: str = 'config.toml'

METRICS: str = 'metrics.jsonl'

POLICY: str = 'policy.safetensors'

BEST_POLICY: str = 'best.safetensors'

CHECKPOINT: str = 'checkpoint.safetensors'

class Curve:
    def __init__(self, x: Sequence[float], y: Sequence[float]) -> None: ...

class Band:
    @property
    def x(self) -> list[float]: ...

    @property
    def mean(self) -> list[float]: ...

    @property
    def low(self) -> list[float]: ...

    @property
    def high(self) -> list[float]: ...

class Estimate:
    @property
    def mean(self) -> float: ...

    @property
    def interval(self) -> list[float]: ...

def band_of(curves: Sequence[Curve]) -> Band: ...

def clearly_above(first: Sequence[float], second: Sequence[float], kinds: int) -> bool: ...

def late_mean(curve: Curve) -> float: ...

def bootstrap_mean(values: Sequence[float]) -> Estimate: ...

def bootstrap_difference(first: Sequence[float], second: Sequence[float]) -> Estimate: ...

class TraceStep:
    @property
    def scene(self) -> Picture: ...

    @property
    def frame(self) -> Picture: ...

    @property
    def heads(self) -> list[Picture]: ...

    @property
    def peaks(self) -> list[float]: ...

    @property
    def action(self) -> list[float]: ...

    @property
    def value(self) -> float: ...

    @property
    def earned(self) -> float: ...

class Loss:
    @property
    def name(self) -> str: ...

    @property
    def inputs(self) -> list[int]: ...

    @property
    def loss(self) -> float: ...

    @property
    def interval(self) -> list[float]: ...

    @property
    def matters(self) -> bool: ...

class Ablation:
    @property
    def mean_return(self) -> float: ...

    @property
    def everything(self) -> Loss: ...

    @property
    def each(self) -> list[Loss]: ...

    @property
    def pieces(self) -> list[Loss]: ...

class DecodedSample:
    @property
    def truth(self) -> Picture: ...

    @property
    def with_memory(self) -> Picture: ...

    @property
    def without_memory(self) -> Picture: ...

class Decoding:
    @property
    def training_steps(self) -> int: ...

    @property
    def held_out_episodes(self) -> int: ...

    @property
    def with_memory(self) -> float: ...

    @property
    def without_memory(self) -> float: ...

    @property
    def interval(self) -> list[float]: ...

    @property
    def samples(self) -> list[DecodedSample]: ...

    @property
    def memory_wins(self) -> bool: ...

def trace_episode(policy: Policy, task: Task, settings: Settings, max_steps: int) -> list[TraceStep]: ...

def ablate_each(policy: Policy, task: Task, settings: Settings, on_measured: Callable[[int, int], None]) -> Ablation: ...

def decode(policy: Policy, task: Task, settings: Settings, steps: int) -> Decoding | None: ...

class MomentStep:
    @property
    def state(self) -> list[int]: ...

    @property
    def action(self) -> str: ...

    @property
    def reward(self) -> float: ...

class Moment:
    @property
    def episode(self) -> int: ...

    @property
    def step(self) -> int: ...

    @property
    def steps(self) -> list[MomentStep]: ...

    @property
    def picture(self) -> Picture: ...

class Preview:
    @property
    def gain(self) -> float: ...

    @property
    def plain_gain(self) -> float: ...

    @property
    def actions(self) -> list[str]: ...

    @property
    def visits(self) -> list[float]: ...

class Proposal:
    @property
    def episode(self) -> int: ...

    @property
    def observation(self) -> str: ...

    @property
    def gain(self) -> float: ...

    @property
    def actions(self) -> list[str]: ...

    @property
    def moments(self) -> list[list[Moment]]: ...

    @property
    def rules(self) -> list[list[str]]: ...

    @property
    def repeated(self) -> bool: ...

    @property
    def measured(self) -> bool: ...

    @property
    def gain_error(self) -> float: ...

    def finish(self) -> None:
        """Says that all later proposals would be declined too."""

    @property
    def suggestions(self) -> list[str]: ...

    @property
    def examples(self) -> list[tuple[list[tuple[str, str]], list[float]]]: ...

    @property
    def ranking(self) -> list[tuple[str, str, float]]: ...

    def named(self, state: Sequence[int]) -> list[tuple[str, str]]: ...

    def statements(self, question: str) -> list[str]:
        """What its no says, and what its yes does."""

    def preview(self, question: str) -> Preview: ...

class Refinement:
    @staticmethod
    def load(path: str | os.PathLike) -> Refinement: ...

    @staticmethod
    def from_json(text: str, source: str) -> Refinement: ...

    def to_json(self) -> str: ...

    def act(self, values: Sequence[float], seed: int, reward: float) -> int: ...

    def start_episode(self) -> None: ...

    def rule_json(self) -> str: ...

    def play(self, task: Task, changes: Sequence[tuple[str, bool | int | float | str | Sequence[int]]], episodes: int, seed: int, observer: Callable[[int, float], None]) -> tuple[list[float], float]:
        """The returns, and the mean length."""

def refine_settings(task: Task) -> list[Setting]: ...

def configure_refine(task: Task, overrides: Sequence[tuple[str, bool | int | float | str | Sequence[int]]]) -> Settings: ...

def refine(task: Task, overrides: Sequence[tuple[str, bool | int | float | str | Sequence[int]]], teacher: Policy | None, designer: Callable[[Proposal], str | None] | None, observer: Callable[[int, float], None]) -> Refinement: ...

class Rule:
    MAX_BYTES: Final[int] = ...
    """(arg: object, /) -> int"""

    @staticmethod
    def from_json(text: str) -> Rule: ...

    def to_json(self) -> str: ...

    def text(self) -> str: ...

    def sql(self) -> str: ...

    @property
    def missing(self) -> list[str]: ...

    @property
    def columns(self) -> dict[str, str]:
        """
        Each column that a condition reads, and whether as a `name` or any `value`.
        """

    @property
    def order(self) -> tuple[str, list[str], str, str]:
        """
        The columns of the unit, the episode, the time and the terminal flag, if it needs them.
        """

    def apply(self, frame: DataFrame) -> tuple[Series, list[str]]:
        """The recommended actions, and warnings."""

class AuditOptions:
    def __init__(self) -> None: ...

    @property
    def action(self) -> str: ...

    @action.setter
    def action(self, arg: str, /) -> None: ...

    @property
    def reward(self) -> str: ...

    @reward.setter
    def reward(self, arg: str, /) -> None: ...

    @property
    def observation(self) -> list[str]: ...

    @observation.setter
    def observation(self, arg: Sequence[str], /) -> None: ...

    @property
    def episode(self) -> list[str]: ...

    @episode.setter
    def episode(self, arg: Sequence[str], /) -> None: ...

    @property
    def unit(self) -> str: ...

    @unit.setter
    def unit(self, arg: str, /) -> None: ...

    @property
    def time(self) -> str: ...

    @time.setter
    def time(self, arg: str, /) -> None: ...

    @property
    def propensity(self) -> str: ...

    @propensity.setter
    def propensity(self, arg: str, /) -> None: ...

    @property
    def constant_propensity(self) -> float | None: ...

    @constant_propensity.setter
    def constant_propensity(self, arg: float | None, /) -> None: ...

    @property
    def available(self) -> str: ...

    @available.setter
    def available(self, arg: str, /) -> None: ...

    @property
    def terminal(self) -> str: ...

    @terminal.setter
    def terminal(self, arg: str, /) -> None: ...

    @property
    def candidates(self) -> list[str] | None: ...

    @candidates.setter
    def candidates(self, arg: Sequence[str] | None, /) -> None: ...

    @property
    def costs(self) -> dict[str, float]: ...

    @costs.setter
    def costs(self, arg: Mapping[str, float], /) -> None: ...

    @property
    def after(self) -> list[str] | None: ...

    @after.setter
    def after(self, arg: Sequence[str] | None, /) -> None: ...

    @property
    def settings(self) -> list[tuple[str, bool | int | float | str | list[int]]]: ...

    @settings.setter
    def settings(self, arg: Sequence[tuple[str, bool | int | float | str | Sequence[int]]], /) -> None: ...

def audit_settings() -> list[Setting]: ...

def configure_audit(overrides: Sequence[tuple[str, bool | int | float | str | Sequence[int]]]) -> Settings: ...

def require_few_candidates(columns: Sequence[str], options: AuditOptions) -> None: ...

class AuditResult:
    @property
    def json(self) -> str: ...

    @property
    def further_columns(self) -> list[str] | None: ...

    def add_further_rows(self, frame: DataFrame, options: AuditOptions) -> None:
        """It empties `frame`."""

def audit(frame: DataFrame, options: AuditOptions) -> AuditResult: ...

class Choice:
    def __init__(self, feature: str, condition: str) -> None: ...

    @property
    def feature(self) -> str: ...

    @property
    def condition(self) -> str: ...

    @property
    def agreement(self) -> float: ...

class OwnColumn:
    @property
    def finding_json(self) -> str: ...

    @property
    def sensor(self) -> str: ...

    @property
    def level(self) -> float: ...

    @property
    def units(self) -> int: ...

class Review:
    def __init__(self, frame: DataFrame, options: AuditOptions) -> None:
        """It empties `frame`."""

    @property
    def result_json(self) -> str: ...

    @property
    def observation(self) -> list[str]: ...

    @property
    def mark(self) -> str: ...

    @property
    def sheet_rows(self) -> int: ...

    @property
    def test_rows(self) -> int: ...

    def choices(self, finding: str) -> list[Choice]: ...

    def value_json(self, choice: Choice) -> str: ...

    @overload
    def accept(self, choice: Choice) -> None: ...

    @overload
    def accept(self, own: OwnColumn) -> None: ...

    def undo(self) -> None: ...

    def download(self, decimal: str) -> str: ...

    def mark_of(self, upload: DataFrame, name: str) -> str: ...

    def test(self, upload: DataFrame, name: str, number: int) -> OwnColumn: ...

def inert(text: str) -> str: ...

ROW_COLUMN: str = 'peephole_row'

USE_COLUMN: str = 'peephole_use'
