"""The records of forms, and building the lexicon that gives them."""

from collections.abc import Mapping

import numpy as np

from fastparse.core.dispatch import direct
from fastparse.core.modelfile import require, verify_table, within
from fastparse.core.strings import NO_INTS, SHORT, digests, hash_table, pack, take
from fastparse.kernels.core.arrays import FIELDS, Array, Ints, Keys, Records, Strings
from fastparse.kernels.core.hashing import mix_all
from fastparse.kernels.words import lexicon as kernels
from fastparse.kernels.words.characters import BLOCK, SYMBOL, Characters
from fastparse.kernels.words.lexicon import SPELLED, UNKNOWN, Lexicon

NO_RECORDS: Records = np.empty((0, FIELDS), np.uint16)
_MOST_RANKS = (50_000, 255, 1023, 4095, 255, 1023, 4095, 4095)  # by field
_CACHED_FORMS = 32_000
_describe = direct(kernels.describe)


def describe(
    lexicon: Lexicon, forms: Strings, known: Ints = NO_INTS, old: Records = NO_RECORDS
) -> Records:
    records = np.empty((len(forms.spans) + 1, FIELDS), SHORT)
    _describe(lexicon, forms, known, old, records)
    return records


def describe_in_place(lexicon: Lexicon, forms: Strings, known: Ints, old: Records) -> Records:
    """`describe` into `old`, which is quicker. No form's `known` record may precede its own."""
    records = old[: len(forms.spans) + 1]
    _describe(lexicon, forms, known, old, records)
    return records


def _cluster_entries(characters: Characters, clusters: Mapping[str, int]) -> tuple[Keys, Array]:
    """Keys for each form as it is spelled, and for its word, where the first form wins."""
    forms, spelled = pack(list(clusters)), np.empty((len(clusters), SPELLED), np.uint64)
    kernels.spell_all(characters, forms, spelled)
    keys = np.concatenate([digests(forms), spelled[:, kernels.WORD]])
    mix_all(keys, np.full(len(keys), kernels.CLUSTER, np.uint64))
    keys, first = np.unique(keys, return_index=True)
    return keys, np.array([*clusters.values()] * 2, np.int64)[first]


def build_lexicon(
    characters: Characters, forms: Strings, counts: Array, clusters: Mapping[str, int], scale: float
) -> Lexicon:
    """Rank the attributes of distinct forms. An affix that occurs once stays unknown.

    `scale`, at most 1, shrinks every table.
    """
    keys = np.empty((len(counts), SPELLED), np.uint64)
    kernels.spell_all(characters, forms, keys)
    ranked = []
    for field, most in enumerate(_MOST_RANKS):
        values, inverse = np.unique(keys[:, field], return_inverse=True)
        totals = np.bincount(inverse, counts)
        worthy = np.count_nonzero(totals >= (1 if field == kernels.WORD else 2))
        ranked.append(values[np.argsort(-totals, kind="stable")[: min(int(most * scale), worthy)]])
    ranks = np.concatenate([np.arange(len(values)) + 1 for values in ranked])
    clustered, numbers = _cluster_entries(characters, clusters)
    table = hash_table(np.concatenate([*ranked, clustered]), np.append(ranks, numbers))
    uncached = Lexicon(characters, table, np.zeros(1, np.uint64), np.zeros((1, FIELDS), np.uint16))
    frequent = take(forms, np.argsort(-counts, kind="stable")[: int(_CACHED_FORMS * scale)])
    cache = hash_table(digests(frequent), np.arange(len(frequent.spans)))
    return Lexicon(characters, table, cache, describe(uncached, frequent))


def verify_lexicon(lexicon: Lexicon) -> None:
    blocks, properties, capitals, compositions = lexicon.characters
    require(len(blocks) * BLOCK == 0x110000 and len(properties) == len(capitals), "the alphabet")
    require(within(blocks, len(properties) // BLOCK), "the alphabet")
    verify_table(compositions, 0x110000, "the alphabet")
    verify_table(lexicon.ranks, UNKNOWN, "the lexicon")
    verify_table(lexicon.forms, len(lexicon.records), "the lexicon")
    require(within(lexicon.records[:, kernels.KIND], kernels.KINDS), "the lexicon")
    require(within(properties & 0xFF, SYMBOL + 1), "the alphabet")
    # A change of case must give a character. Checking each block's extremes is enough.
    for changes in (properties >> 8, capitals):
        rows = changes[: len(changes) // BLOCK * BLOCK].reshape(-1, BLOCK) + np.arange(BLOCK)
        starts = np.arange(len(blocks)) * BLOCK
        require(within(starts + rows.min(1)[blocks], 0x110000), "the alphabet")
        require(within(starts + rows.max(1)[blocks], 0x110000), "the alphabet")
