"""A recipe: everything that decides what a training run produces. The defaults are the paper's."""

import difflib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import ErrorDetails

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.records import MAX_SPEED
from drivor_ros.core.settings import Settings
from drivor_ros.core.settings_file import load_settings
from drivor_ros.core.yaml_file import Yaml, parse_yaml, read_yaml
from drivor_ros.model.config import MAX_SIZES, ModelConfig
from drivor_ros.training.migration import drop_deleted_aids

RECIPES = Path(__file__).with_name("recipes")
DINOV2 = "dinov2"
FIRST_TRAINING_SEED = 1000  # the seeds below are kept for evaluation
SAMPLE_RATE = 2.0  # samples a second

# The upper limits are far above any real run. A typo past them would fill the memory or the disk.
Count = Annotated[int, Field(gt=0, le=10**9, strict=True)]
Whole = Annotated[int, Field(ge=0, le=10**9, strict=True)]
Episodes = Annotated[int, Field(gt=0, le=100_000, strict=True)]
BatchSize = Annotated[int, Field(gt=0, le=65_536, strict=True)]
Amount = Annotated[float, Field(ge=0, le=1e6, strict=True)]
Speed = Annotated[float, Field(ge=-MAX_SPEED, le=MAX_SPEED, strict=True)]
Share = Annotated[float, Field(ge=0, le=1, strict=True)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _suggest_for_unknown_keys(cls, values: Yaml) -> Yaml:
        known = list(cls.model_fields)
        for key in values if isinstance(values, dict) else ():
            if key not in known:
                choices = difflib.get_close_matches(str(key), known, 1) or known
                raise ValueError(f"unknown key '{key}'; did you mean {' or '.join(choices)}?")
        return values


class Sizes(_Section):
    image_size: tuple[Count, Count] = ModelConfig.image_size
    vit_width: Literal[48, 64, 96, 128, 192, 384] = 384  # DINOv2's, or an even share of it
    vit_depth: Annotated[int, Field(ge=2, le=12)] = ModelConfig.vit_depth
    vit_heads: Count = ModelConfig.vit_heads
    registers: Count = ModelConfig.registers
    decoder_width: Count = ModelConfig.decoder_width
    decoder_depth: Count = ModelConfig.decoder_depth
    hidden_width: Count = ModelConfig.hidden_width
    candidates: Count = ModelConfig.candidates

    @model_validator(mode="after")
    def _is_a_network(self) -> "Sizes":
        ModelConfig(**dict(self))
        return self


class Student(_Section):
    """The encoder of a smaller network, which learns from the start."""

    image_size: tuple[Count, Count]
    vit_depth: Annotated[Count, Field(ge=2)] | None = None  # None keeps the teacher's

    @model_validator(mode="after")
    def _is_a_network(self) -> "Student":
        ModelConfig(self.image_size)
        return self


class DaggerRound(_Section):
    """At that step a worse driver takes new episodes, and the expert labels where it got to."""

    step: Count
    episodes: Episodes
    driver: Literal["model", "careless"] = "model"


class SimulatorData(_Section):
    first_seed: Annotated[int, Field(ge=FIRST_TRAINING_SEED, le=10**9)]
    episodes: Episodes
    relabel: tuple[DaggerRound, ...] = ()


class BagData(_Section):
    paths: tuple[Path, ...]
    settings: str = ""  # the node's parameter file: topics, calibration
    rate: Annotated[float, Field(gt=0)] = SAMPLE_RATE
    cameras: tuple[str, ...] | None = None  # outranks the parameter file's
    hold_out: Annotated[Share, Field(lt=1)] = 0.0  # of the bags, which then are the validation set

    def node_settings(self) -> Settings:
        return load_settings(self.settings).updated(
            {"cameras": self.cameras} if self.cameras else {}
        )


class NavsimData(_Section):
    metric_cache: Path  # made by the devkit; the scenes in it are the data
    logs: tuple[Literal["train", "val", "test"], ...]


class Data(_Section):
    simulator: SimulatorData | None = None
    bags: BagData | None = None
    navsim: NavsimData | None = None


class Aids(_Section):
    """For a small model and a small budget. None is in the paper, or leaves a trace in the file."""

    units: bool = False  # learn poses and the ego's motion in multiples of their typical sizes
    # Winner-takes-all toward several drivers, and with this weight the others toward the nearest.
    several_drivers: Share | None = None
    graded_labels: bool = False  # for the scorer, in place of the oracle's pass or fail
    camera_dropout: Share = 0.0  # of the samples, which are shown with three cameras or one
    hints: Amount = 0.0  # the weight of the auxiliary targets
    patch_shares: tuple[Share, ...] = ()  # how much of each row of patches most steps encode
    # How many of the candidates are scored in a step (None is all), and how many made-up ones.
    scored: Annotated[Count, Field(le=MAX_SIZES["candidates"])] | None = None
    decoys: Annotated[Whole, Field(le=MAX_SIZES["candidates"])] = 0


class Recipe(_Section):
    start: str = DINOV2  # or a checkpoint's name or file
    start_image_size: tuple[Count, Count] | None = None  # as the node's image_size
    model: Sizes | None = None
    student: Student | None = None
    notice: str | None = None  # None keeps the start's
    speed_range: tuple[Speed, Speed] | None = None  # None takes the samples' and the start's
    backbone: Literal["lora", "frozen", "full"] = "lora"
    scorer: Literal["trained", "frozen"] = "trained"
    lora_rank: Annotated[Count, Field(le=MAX_SIZES["vit_width"])] = 32

    data: Data
    validation: Data = Data()
    validation_samples: Count = 1000
    keep_best: bool = False  # by the validation, and the start if nothing beats it
    blank_cameras: bool = False

    epochs: Count | None = None
    steps: Count | None = None
    batch: BatchSize = 64  # over all processes
    device_batch: BatchSize = 16  # the most in one forward pass
    optimiser: Literal["adamw", "soap"] = "adamw"
    rate: Amount = 2e-4  # at a batch of 64; it scales with the batch's square root
    weight_decay: Amount = 0.01
    warm_up: Share = 0.1
    cool_down: Share = 1.0  # the share of the steps after the warm-up that the cosine takes
    precision: Literal["fp32", "fp16", "bf16"] = "fp16"  # a CPU that lacks it uses fp32
    seed: Annotated[int, Field(ge=0, lt=2**64, strict=True)] = 2

    long_target: bool | None = False  # None follows the start
    grid_mask: Share = 0.7
    dropout: bool = True
    aids: Aids = Aids()

    save_every: Count = 500
    validate_every: Count = 2000

    @model_validator(mode="after")
    def _is_consistent(self) -> "Recipe":
        if (self.epochs is None) == (self.steps is None):
            raise ValueError("give either epochs or steps")
        if self.model and self.start != DINOV2:
            raise ValueError(f"model applies only to start: {DINOV2}; a checkpoint has its sizes")
        if self.scorer == "frozen" and self.start == DINOV2:
            raise ValueError("a frozen scorer needs a checkpoint as start")
        if self.aids.units and self.start != DINOV2:
            raise ValueError("aids.units would undo what a checkpoint has learned")
        if self.student and (self.start == DINOV2 or self.aids != Aids() or self.blank_cameras):
            raise ValueError("a student needs a checkpoint as start, and no aids or blank_cameras")
        if self.student and self.dagger_rounds:
            raise ValueError("a student learns from its teacher; drop data.simulator.relabel")
        if self.keep_best and not self.validates:
            raise ValueError("keep_best needs validation or data.bags.hold_out")
        if self.validation.bags and self.validation.bags.hold_out:
            raise ValueError("hold_out belongs in data.bags")
        if self.speed_range and not self.speed_range[0] < self.speed_range[1]:
            raise ValueError("speed_range is the lowest speed, then the highest")
        if self.data == Data():
            raise ValueError("data needs one of simulator, bags and navsim")
        for name, data in (("data", self.data), ("validation", self.validation)):
            if data.bags and not data.bags.paths:
                raise ValueError(f"{name}.bags.paths is empty; name a bag there or with --bag")
        if self.aids.hints and not self.data.simulator:
            raise ValueError("aids.hints needs data.simulator")
        steps = [round.step for round in self.dagger_rounds]
        if steps != sorted(set(steps)):
            raise ValueError("data.simulator.relabel must be in rising order of step")
        if (ours := self.data.simulator) and (theirs := self.validation.simulator):
            end = ours.first_seed + ours.episodes + sum(round.episodes for round in ours.relabel)
            if ours.first_seed - theirs.episodes < theirs.first_seed < end:
                raise ValueError("validation.simulator shares seeds with data.simulator")
        return self

    @property
    def hold_out(self) -> float:
        """A validation set of its own leaves all the bags to learn from."""
        return self.data.bags.hold_out if self.data.bags and self.validation == Data() else 0.0

    @property
    def validates(self) -> bool:
        return self.validation != Data() or self.hold_out > 0

    @property
    def dagger_rounds(self) -> tuple[DaggerRound, ...]:
        return self.data.simulator.relabel if self.data.simulator else ()


def recipe_path(name: str | Path) -> Path:
    """The file that a bundled recipe's name or a path stands for."""
    bundled = {path.stem: path for path in sorted(RECIPES.glob("*.yaml"))}
    path = bundled.get(str(name), Path(name).expanduser())
    if not path.is_file():
        raise DrivorError(f"recipe '{name}' is neither a file nor one of {', '.join(bundled)}")
    return path


def load_recipe(name: str | Path, changes: Mapping[str, Yaml] | None = None) -> Recipe:
    """A bundled recipe or a file. The keys of `changes` are dotted, such as `aids.hints`."""
    values = read_yaml(recipe_path(name))
    drop_deleted_aids(values, name)
    changes = changes or {}
    for length, other in (("steps", "epochs"), ("epochs", "steps")):
        if changes.get(length) is not None:
            values[other] = None
    for key, value in changes.items():
        *parents, leaf = key.split(".")
        section = values
        for parent in parents:
            # A copy, as an alias may have put the same section in another place too.
            earlier = section.get(parent)
            copy = dict(earlier) if isinstance(earlier, dict) else {}
            section[parent] = copy
            section = copy
        section[leaf] = value
    try:
        return Recipe.model_validate(values)
    except ValidationError as error:
        problems = "; ".join(map(_describe, error.errors()))
        raise DrivorError(f"recipe {name}: {problems}") from None


def parse_change(text: str) -> tuple[str, Yaml]:
    """`KEY=VALUE`, with the value in YAML."""
    key, equals, value = text.partition("=")
    if not (key and equals):
        raise DrivorError(f"a change is written KEY=VALUE, such as batch=32; got '{text}'")
    return key, parse_yaml(value, f"the value of {key}")


def _describe(problem: ErrorDetails) -> str:
    key, message = ".".join(map(str, problem["loc"])), problem["msg"].removeprefix("Value error, ")
    return f"{key}: {message}" if key else message
