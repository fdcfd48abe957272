"""The command as a process: its files, streams and signals."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from xopen import xopen

TEXT = "The tide turned. The boats left.\n\n"
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs symlinks, signals or select")


@pytest.fixture
def text_file(tmp_path):
    (tmp_path / "in.txt").write_text(TEXT * 200)
    return tmp_path / "in.txt"


def test_help_loads_no_numba():
    code = """import sys, fastparse.cli
try: fastparse.cli.main(["--help"])
finally: print(sorted(sys.modules))"""
    out = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "warmup" in out and "'numba'" not in out and "'numpy'" not in out


@pytest.mark.parametrize("suffix", ["gz", "xz", "zst"])
def test_compression(suffix, run, text_file, tmp_path):
    packed, out = tmp_path / f"in.txt.{suffix}", tmp_path / f"out.conllu.{suffix}"
    with xopen(packed, "wb") as stream:
        stream.write(text_file.read_bytes())
    assert run("parse", packed, "-o", out)[0] == 0
    good = out.read_bytes()
    with xopen(out, encoding="utf-8") as stream:
        assert stream.read() == run("parse", text_file)[1] != good
    packed.write_bytes(packed.read_bytes()[:-9])
    status, _, message = run("parse", packed, "-o", out)
    assert status == 1 and packed.name in message and out.read_bytes() == good
    assert not list(tmp_path.glob(".*"))


@posix
def test_input_is_never_overwritten(run, text_file, tmp_path):
    (tmp_path / "link").symlink_to(text_file)
    for target in (text_file, tmp_path / "link"):
        assert "both an input and the output" in run("parse", text_file, "-o", target)[2]
        assert "both an input" in run("train", "transition", text_file, "-o", target)[2]
    assert text_file.read_text() == TEXT * 200


def test_plain_errors(run, text_file, tmp_path):
    assert "absent: No such file" in run("parse", tmp_path / "absent")[2]
    assert "out: No such file" in run("parse", text_file, "-o", tmp_path / "no/out")[2]
    assert "unknown encoding" in run("parse", text_file, "--encoding", "rot13")[2]
    assert "not a fastparse model" in run("parse", text_file, "-m", text_file)[2]
    assert "needs input with tags" in run("parse", text_file, "--keep-tags")[2]


def test_several_files_make_one_valid_output(run, text_file, tmp_path, violations):
    (tmp_path / "no end.txt").write_text("No line feed.")
    out = run("parse", tmp_path / "no end.txt", text_file, text_file)[1]
    assert out.count("# newdoc id") == 3 and violations(out) == set()


def test_train_and_info(run, toy_files, tmp_path):
    model = tmp_path / "model.fpm"
    arguments = [
        "--dev",
        toy_files[1],
        "--silver",
        toy_files[1],
        "--set",
        "epochs=3",
        "--set",
        "licence=CC0",
    ]
    status, _, message = run("train", "transition", toy_files[0], "-o", model, *arguments)
    assert status == 0 and "LAS" in message
    info = json.loads(run("info", model, "--json")[1])
    assert (info["kind"], info["settings"]["epochs"], info["settings"]["licence"]) == (
        "transition",
        3,
        "CC0",
    )
    assert [(data["role"], data["sentences"]) for data in info["data"]] == [
        ("gold", 400),
        ("silver", 60),
    ]
    assert "transition" in run("info")[1]


def test_after_warmup_nothing_is_compiled(run, command, inputs):
    assert run("warmup")[0] == 0
    files = [inputs / "brackets.txt", inputs / "literal_fields.conllu"]
    result = subprocess.run([*command, "parse", *files], capture_output=True)
    assert (result.returncode, result.stderr) == (0, b"")


def test_works_with_nowhere_to_cache():
    code = "from fastparse.core.strings import pack, unpack; print(unpack(pack(['a'])))"
    environment = os.environ | {"FASTPARSE_CACHE": os.devnull, "PYTHONDONTWRITEBYTECODE": "1"}
    result = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True
    )
    assert result.stdout == "['a']\n" and "compiling" in result.stderr


def test_runs_from_a_clone_without_symlinks(command, tmp_path):
    for name in ("fastparse", "kernels"):
        source = Path(__file__).parents[1] / name
        shutil.copytree(source, tmp_path / name, ignore=shutil.ignore_patterns("kernels"))
    (tmp_path / "fastparse" / "kernels").write_text("../kernels")
    parsed = subprocess.check_output([*command, "parse"], input=b"Tides turn.", cwd=tmp_path)
    assert b"\troot\t" in parsed


def test_a_clone_does_not_hide_the_kernels_package_that_transformers_needs(tmp_path):
    (installed := tmp_path / "kernels/__init__.py").parent.mkdir()
    installed.write_text("print('theirs')")
    environment, clone = os.environ | {"PYTHONPATH": str(tmp_path)}, Path(__file__).parents[1]
    python = [sys.executable, "-c", "import kernels, fastparse.kernels"]
    assert subprocess.check_output(python, env=environment, cwd=clone, text=True) == "theirs\n"


def test_prints_utf8_whatever_the_code_page(command, toy_files, run, tmp_path):
    model = tmp_path / "model.fpm"
    run("train", "transition", toy_files[1], "-o", model, "--set", "licence=東京")
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert "東京".encode() in subprocess.check_output([*command, "info", model], env=environment)


def piped(*arguments):
    pipe = subprocess.PIPE
    return subprocess.Popen(arguments, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0)


@posix
def test_a_line_is_answered_before_the_next_arrives(command):
    with piped(*command, "parse", "--input", "lines", "--threads", "2") as process:
        for number in (1, 2):
            process.stdin.write(b"Tides turn\n")
            assert [*iter(process.stdout.readline, b"\n")][0] == b"# sent_id = %d\n" % number
    assert process.returncode == 0


def test_closed_pipe(command, text_file):
    text_file.write_text(TEXT * 20_000)
    with piped(*command, "parse", text_file) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.wait(60) == 141 and b"Traceback" not in process.stderr.read()


@posix
def test_interrupt_keeps_the_old_output(command, tmp_path):
    (tmp_path / "out").write_text("good")
    previous = signal.signal(
        signal.SIGINT, signal.default_int_handler
    )  # ignored in background jobs
    with piped(*command, "parse", "-o", tmp_path / "out") as process:
        signal.signal(signal.SIGINT, previous)
        while len(os.listdir(tmp_path)) < 2 and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        assert (
            process.wait(10) in (130, -signal.SIGINT) and b"Traceback" not in process.stderr.read()
        )
    assert os.listdir(tmp_path) == ["out"] and (tmp_path / "out").read_text() == "good"


def test_records_are_not_taken_for_unlabelled_prose(run, toy_files, tmp_path):
    (records := tmp_path / "posts.jsonl").write_text('{"text": "Tides turn."}\n')
    options = "--unlabelled", records, "-o", tmp_path / "model"
    status, _, message = run("train", "sscm", toy_files[0], *options)
    assert status == 1 and "posts.jsonl: unlabelled text must be plain text" in message
