"""The cache and the cluster: whatever happens on the way, the table is the same."""

import errno
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rarestrat as rs
from rarestrat import cache
from rarestrat.cli import main
from rarestrat.experiments import chunks
from small_models import small_rates

RUN = "from small_models import small_rates; print(small_rates(genes=600).to_csv())"


@pytest.fixture(scope="module")
def expected(private_cache):
    return small_rates(genes=600)


@pytest.fixture
def folder(expected, tmp_path, monkeypatch):
    monkeypatch.setenv("RARESTRAT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def start_run():
    command, here = [sys.executable, "-c", RUN], Path(__file__).parent
    return subprocess.Popen(
        command, cwd=here, stdout=subprocess.PIPE, text=True, start_new_session=True
    )


def wait_for_a_chunk(folder):
    deadline = time.monotonic() + 120
    while not list(folder.glob("*.npz")):
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_killed_run_resumes_and_two_runs_share_the_cache(folder, expected):
    with start_run() as killed:
        wait_for_a_chunk(folder)
        os.killpg(killed.pid, signal.SIGKILL)
    finished = {path: path.stat().st_mtime_ns for path in folder.glob("*.npz")}
    assert 0 < len(finished) < 12
    with start_run() as other:
        pd.testing.assert_frame_equal(small_rates(genes=600), expected)
        assert other.stdout.read().strip() == expected.to_csv().strip()
    assert finished == {path: path.stat().st_mtime_ns for path in finished}


def test_damaged_chunks_are_rebuilt(folder, expected):
    small_rates(genes=600)
    first, second, third, *_ = sorted(folder.iterdir())
    first.write_bytes(first.read_bytes()[:1000])
    second.write_bytes(b"")
    flipped = bytearray(third.read_bytes())
    flipped[len(flipped) // 2] ^= 1
    third.write_bytes(flipped)
    next(folder.glob("tests-*")).write_text("no zip file")
    assert [cache.load(path.name.split(".")[0]) for path in (first, second, third)] == [None] * 3
    pd.testing.assert_frame_equal(small_rates(genes=600), expected)
    assert all(cache.load(path.name.split(".")[0]) for path in folder.iterdir())


def test_a_key_changes_with_parameters_and_code_but_not_with_comments(tmp_path, monkeypatch):
    def key(source, parameter):
        (tmp_path / "code.py").write_text(source)
        chunks._fingerprint.cache_clear()
        return chunks.chunk_key("kind", ("code.py",), parameter)

    monkeypatch.setattr(chunks, "_PACKAGE", tmp_path)
    assert key("x = 1", 1) == key("x = 1  # one", 1) not in (key("x = 2", 1), key("x = 1", 2))


def test_a_full_disk_is_named_and_finished_chunks_are_kept(folder, monkeypatch):
    small_rates()
    before = sorted(folder.iterdir())

    def full(file, **arrays):
        file.write(b"half a chunk")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(np, "savez", full)
    with pytest.raises(OSError, match=r"cannot write to the cache in .*No space left"):
        small_rates(genes=200)
    assert sorted(folder.iterdir()) == before


def test_the_command_shows_and_clears_only_the_cache(folder, capsys):
    small_rates()
    (folder / "mine.npz").write_text("not ours")
    assert main(["cache"]) == 0 and str(folder) in capsys.readouterr().out
    assert rs.cache_size() > 100_000
    assert main(["cache", "--clear"]) == 0 and rs.cache_size() == 0
    assert [path.name for path in folder.iterdir()] == ["mine.npz"]


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"tcp://127.0.0.1:{probe.getsockname()[1]}"


def test_a_cluster_that_loses_a_worker_gives_the_same_table(folder, expected, tmp_path):
    import distributed

    address, elsewhere = free_address(), os.environ | {"RARESTRAT_CACHE": str(tmp_path / "theirs")}
    worker = ["worker", address, "--host=127.0.0.1", "--nthreads=1", "--no-nanny"]
    local = ["--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    with ExitStack() as stack:
        for arguments in (["scheduler", f"--host={address}"], worker, worker):
            command = [sys.executable, "-m", "dask", *arguments, *local]
            last = stack.enter_context(subprocess.Popen(command, cwd=tmp_path, env=elsewhere))
            stack.callback(last.kill)
        client = stack.enter_context(distributed.Client(address, timeout=120))
        client.wait_for_workers(2, timeout=120)
        killer = threading.Thread(target=lambda: (wait_for_a_chunk(folder), last.kill()))
        killer.start()
        table = small_rates(genes=600, scheduler=address)
        killer.join()
        assert len(client.nthreads()) == 1
    pd.testing.assert_frame_equal(table, expected)
    assert not (tmp_path / "theirs").exists()


def test_an_unreachable_scheduler_is_named(monkeypatch, capsys, tmp_path):
    monkeypatch.setattr(chunks, "_PATIENCE", 0.5)
    address = free_address()
    assert main(["figures", "--scheduler", address, "--out", str(tmp_path)]) == 2
    assert f"no Dask scheduler answers at {address}" in capsys.readouterr().err
