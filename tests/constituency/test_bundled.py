"""The bundled bracket model on everyday English."""

import re

import pytest

EXPECTED = {
    "The tide turned.": "(S (NP The tide) (VP turned) .)",
    "Where did you put it?": "(SBARQ (WHADVP Where) (SQ did (NP you) (VP put (NP it))) ?)",
    "Who wrote this?": "(SBARQ (WHNP Who) (SQ (VP wrote (NP this))) ?)",
    "I know what she wants.": ("(S (NP I) (VP know (SBAR (WHNP what) (S (NP she) (VP wants)))) .)"),
    "Close the door!": "(S (VP Close (NP the door)) !)",
    "I cannot go.": "(S (NP I) (VP can not (VP go)) .)",
    "Materials and methods": "(NP Materials and methods)",
}


@pytest.mark.parametrize("text", EXPECTED)
def test_everyday_sentences(run, tmp_path, text):
    (tmp_path / "in.txt").write_text(text)
    status, output, _ = run("parse", "-m", "en-brackets", tmp_path / "in.txt")
    untagged = re.sub(r"\(\S+ ([^()\s]+)\)", r"\1", output)
    assert (status, untagged) == (0, f"(TOP {EXPECTED[text]})\n")
