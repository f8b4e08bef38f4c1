"""A cohort's blocks beside its expression: whose each sample is, and what there is to say."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from bencox.cohort import cautions
from bencox.cohort.cohort import BlockReading
from bencox.cohort.people import Register, Sample
from bencox.errors import BencoxError, counted, listing
from bencox.inputs.blocks import (
    HEADINGS,
    block_of_columns,
    matching_columns,
    read_block,
    require_patterns,
    with_rows,
)
from bencox.inputs.columns import Columns
from bencox.inputs.counted_variants import Classes
from bencox.inputs.expression import Block
from bencox.inputs.formats import Layout, open_table
from bencox.inputs.mutation_list import read_sample_list, with_sequenced
from bencox.inputs.patients import Patients, check_spelling, natural_order
from bencox.inputs.tissue import LATER, SAMPLE_TYPE_COLUMNS, Tissue
from bencox.labels import name_key
from bencox.settings.cohorts import ALL, BlockSettings, CohortSettings


def _read_file(declared: BlockSettings, settings: CohortSettings, ids: list[str]) -> Block:
    id_name = declared.id or settings.id
    layout, usual = Layout(None, declared.sheet, settings.encoding), Layout(settings.decimal)
    with open_table(str(declared.file), [id_name, *HEADINGS], layout, usual) as table:
        block = read_block(table, declared.kind, ids, id_name, Classes(declared.counted or ()))
    if declared.sequenced and not block.absent_is_zero:
        raise BencoxError(
            f"{block.origin} is a matrix, which says itself who was sequenced. Remove `sequenced`."
        )
    if file := declared.sequenced_file:
        return with_sequenced(block, read_sample_list(file, id_name), file)
    return block


def _of_patients(
    block: Block, register: Register, patients: Mapping[str, Sample]
) -> tuple[Block, dict[str, int]]:
    """A row for each patient: of the sample that they are in the cohort by, or else of their best
    other tumour sample. And the counts of what that leaves out."""
    samples, empty = [register.find(label) for label in block.ids], block.lacking
    unmatched = block.not_samples.get("unmatched", []) + [
        label for label, sample in zip(block.ids, samples, strict=True) if sample is None
    ]
    own = {sample.owner: sample for sample in patients.values()}
    theirs = {row: sample for row, sample in enumerate(samples) if sample and sample.owner in own}
    tumours = {row: sample for row, sample in theirs.items() if sample.tissue.may_be_tumour}

    def rank(row: int) -> tuple[object, ...]:
        sample, first = tumours[row], own[tumours[row].owner]
        elsewhere = sample.row_id != first.row_id or sample.tissue != first.tissue
        other_label = sample.label != first.label
        return empty[row], elsewhere, sample.tissue, other_label, natural_order(sample.label)

    def may_be_normal(sample: Sample) -> bool:
        another = sample.row_id not in ("", own[sample.owner].row_id)
        return another and sample.tissue == Tissue.UNKNOWN and not register.all_tumours

    usable = [row for row, sample in tumours.items() if not may_be_normal(sample)]
    best = {tumours[row].owner: row for row in sorted(usable, key=rank, reverse=True)}
    lacking = [sample for sample in own.values() if sample.owner not in best]
    spellings = [label for sample in lacking for label in (sample.row_id, sample.owner)]
    check_spelling(unmatched, block.origin, spellings, "the table of patients")
    if not best:
        raise BencoxError(
            f"{block.origin} ({listing(unmatched or block.ids, 3)}) has no tumour sample of the"
            f" cohort's patients ({listing(patients, 3)}). Spell the ids alike in both files."
        )
    counts = {
        "samples_unmatched": len(unmatched),
        "samples_normal": len(theirs) - len(tumours),
        "samples_extra": len(tumours) - len(best),
        "samples_later": sum(
            tumours[row].tissue in LATER and own[owner].tissue not in LATER
            for owner, row in best.items()
        ),
        "patients_outside": len({sample.owner for sample in samples if sample} - set(own)),
        "variants_not_counted": block.rows_not_counted,
    }
    rows = [best.get(sample.owner) for sample in patients.values()]
    return with_rows(block, rows, list(patients)), counts


def _cautions(block: Block, counts: Mapping[str, int]) -> Iterator[str]:
    yield from block.notes
    if (strangers := counts.get("samples_unmatched", 0)) > cautions.HEAVY_LOSS * len(block.ids):
        yield (
            f"{counted(strangers, 'sample')} match no patient, and are left out. If they belong to"
            " the study, spell their ids alike in both files."
        )
    if later := counts.get("samples_later"):
        yield (
            f"For {counted(later, 'patient')}, it is from a metastasis or a relapse. That was taken"
            " later, so it may give the outcome away."
        )


def read_blocks(
    settings: CohortSettings,
    profiles: Mapping[str, Block],
    register: Register,
    samples: Mapping[str, Sample],
    patients: Patients,
) -> tuple[dict[str, Block], dict[str, dict[str, int]], list[str]]:
    """The declared blocks of these patients, their counts and their warnings. `profiles` are those
    that a study has given already, and `samples` has the one that each patient is here by."""
    blocks, counts, warnings = {}, {}, []
    samples = {patient: samples[patient] for patient in patients.ids}
    reserved = [settings.id, settings.patient or "", *settings.outcome.columns]
    for name, declared in settings.blocks.items():
        own: dict[str, int] = {}
        if declared.columns:
            clinical = patients.clinical
            require_patterns(clinical.header, declared.columns, clinical.origin)
            block = block_of_columns(
                clinical, patients.ids, declared.columns, declared.kind, reserved
            )
        else:
            block = profiles.get(name) or _read_file(declared, settings, register.labels)
            block, own = _of_patients(block, register, samples)
            if declared.sequenced == ALL and block.absent_is_zero:
                block.values[block.lacking] = 0
        bare = block.bare_list and not declared.sequenced
        blocks[name] = replace(block, min_patients=declared.min_patients, bare_list=bare)
        counts[name] = own
        warnings += [f"Block {name}: {note}" for note in _cautions(block, own)]
    return blocks, counts, warnings


def without_block_columns(
    clinical: Columns, settings: CohortSettings, used: Collection[str]
) -> Columns:
    """Thousands of features need not be stored as text too, unless something else names them."""
    named = [*used, *settings.outcome.columns, *SAMPLE_TYPE_COLUMNS, settings.id]
    keys, features = (
        set(map(name_key, named)),
        matching_columns(clinical.header, settings.block_columns),
    )
    if not features:
        return clinical
    kept = [
        i for i, name in enumerate(clinical.header) if i not in features or name_key(name) in keys
    ]
    rows = [[row[i] for i in kept] for row in clinical.rows]
    return replace(clinical, header=[clinical.header[i] for i in kept], rows=rows)


def block_reading(declared: BlockSettings, left_out: list[str] | None = None) -> BlockReading:
    """It goes into model files, so it holds no path. `left_out` are a study's classes."""
    reading = BlockReading(kind=declared.kind, all_sequenced=declared.sequenced == ALL)
    if declared.columns:
        reading["columns"] = declared.columns
    if declared.id:
        reading["id"] = declared.id
    if declared.sheet:
        reading["sheet"] = declared.sheet
    if declared.counted:
        reading["counted"] = declared.counted
    if left_out is not None:
        reading["classes_left_out"] = left_out
    return reading
