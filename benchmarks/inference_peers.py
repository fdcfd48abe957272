"""Each inference job: its inputs, our call, and each peer's call in the peer's own layout."""

import importlib
import importlib.util
import sys
import types
import warnings

import numpy as np
import torch
import torch_struct
from inference_jobs import inputs_of
from ufal.chu_liu_edmonds import chu_liu_edmonds

from fastparse import inference

torch.set_num_threads(1)
warnings.filterwarnings("ignore", module="torch")


def _supar_trees():
    """supar's decoders, without its parsers and the many packages that they import."""
    package = types.ModuleType("supar")
    package.__path__ = importlib.util.find_spec("supar").submodule_search_locations
    sys.modules["supar"] = package
    return importlib.import_module("supar.structs.tree")


supar = _supar_trees()


def _fresh(array):
    return torch.from_numpy(array).requires_grad_()


def _arc_calls(job, scores, lengths):
    lens = torch.from_numpy(lengths)
    # torch-struct wants [head, dependent], with the root's arcs on the diagonal.
    struct, words = scores[:, 1:, 1:].mT.copy(), np.arange(scores.shape[1] - 1)
    struct[:, words, words] = scores[:, 1:, 0]
    cropped = [
        matrix[: n + 1, : n + 1].astype(float) for matrix, n in zip(scores, lengths, strict=True)
    ]
    ragged = None if lengths.min() == len(words) else lens

    def projective():
        return torch_struct.DependencyCRF(_fresh(struct), lens, multiroot=False)

    return {
        "eisner": {
            "torch-struct": lambda: projective().argmax,
            "supar": lambda: supar.DependencyCRF(_fresh(scores), lens).argmax,
        },
        "eisner_marginals": {
            "torch-struct": lambda: projective().marginals,
            "supar": lambda: supar.DependencyCRF(_fresh(scores), lens).marginals,
        },
        "mst": {"ufal": lambda: [chu_liu_edmonds(matrix) for matrix in cropped]},
        "matrix_tree": {
            "torch-struct": lambda: torch_struct.deptree.deptree_nonproj(
                torch.from_numpy(struct), False, ragged
            ),
            "supar": lambda: supar.MatrixTree(_fresh(scores), lens).marginals,
        },
    }[job]


def _span_calls(job, scores, lengths):
    lens, query = torch.from_numpy(lengths), "argmax" if job == "cky" else "marginals"
    fenceposts = np.pad(scores[..., 0], ((0, 0), (0, 1), (1, 0)))
    return {
        "torch-struct": lambda: getattr(torch_struct.TreeCRF(_fresh(scores), lens), query),
        "supar": lambda: getattr(supar.ConstituencyCRF(_fresh(fenceposts), lens), query),
    }


def _dense_calls(inputs, lengths):
    @torch.no_grad()
    def inside():  # a sentence at a time is its fastest, and a batch would not fit in memory
        for b, n in enumerate(lengths):
            terms, rules, roots = (torch.from_numpy(array[b, None]) for array in inputs)
            torch_struct.CKY().sum((terms[:, :n], rules, roots))

    return {"torch-struct": inside}


def calls(job, lengths, scale=1.0):
    """Our call and the peers', on seeded float32 scores with a standard deviation of `scale`."""
    *inputs, lengths = inputs_of(job, lengths, scale)
    function = getattr(inference, job)
    if job == "dense_inside":
        peers = _dense_calls(inputs, lengths)
    else:
        peers = (_span_calls if job.startswith("cky") else _arc_calls)(job, inputs[0], lengths)
    return lambda: function(*inputs, lengths), peers
