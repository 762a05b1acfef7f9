"""All that a plugin may import."""

from annlang.plugin.aligning import Aligned, AlignedTraining, Aligner, Alignment, Cohorts
from annlang.plugin.covariance import Covariance
from annlang.plugin.errors import Mistake, Span, counted, did_you_mean, listing
from annlang.plugin.files import DataFile, check_size
from annlang.plugin.formulas import Arithmetic, Linear, Projection
from annlang.plugin.hooks import hookimpl
from annlang.plugin.preparing import Encoder, Encoding, Keep, Prepare, Transform
from annlang.plugin.reading import DatasetSource, Layout, Reader, Row, Table
from annlang.plugin.selecting import Context, Selection, Selector, TrainedStage
from annlang.plugin.targets import Classes, Numbers, Survival, Target
from annlang.plugin.training import Backend, Committee, Monitor, Training
from annlang.plugin.values import Dataset, Fitted, Floats, Indices, Mask, ReadOptions, Scale
from annlang.plugin.words import Percent, Word, option

Footing = AlignedTraining  # its name in the plugin guide of 0.2

__all__ = [
    "Aligned",
    "AlignedTraining",
    "Aligner",
    "Alignment",
    "Arithmetic",
    "Backend",
    "Classes",
    "Cohorts",
    "Committee",
    "Context",
    "Covariance",
    "DataFile",
    "Dataset",
    "DatasetSource",
    "Encoder",
    "Encoding",
    "Fitted",
    "Floats",
    "Footing",
    "Indices",
    "Keep",
    "Layout",
    "Linear",
    "Mask",
    "Mistake",
    "Monitor",
    "Numbers",
    "Percent",
    "Prepare",
    "Projection",
    "ReadOptions",
    "Reader",
    "Row",
    "Scale",
    "Selection",
    "Selector",
    "Span",
    "Survival",
    "Table",
    "Target",
    "TrainedStage",
    "Training",
    "Transform",
    "Word",
    "check_size",
    "counted",
    "did_you_mean",
    "hookimpl",
    "listing",
    "option",
]
