"""Grading on a cluster of two workers on loopback, one of which is lost on the way."""

import threading
import time

import mock_course as mock
import psutil
import pytest

distributed = pytest.importorskip("distributed")


def test_a_lost_worker_changes_no_mark(course):
    students = {f"s{i}": "return 4 * a" if i % 2 else "return a" for i in range(6)}
    for student, edge in students.items():
        files = mock.whole(course, edge=f"import time; time.sleep(0.5); {edge}")
        mock.hand_in(course / "class" / student, files)
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_port": 0}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        lost = []

        def lose_a_busy_worker():
            while not lost and cluster.status.name == "running":
                if any(course.glob(".bplab/lab/results/*/*.json")):
                    for state in list(cluster.scheduler.workers.values()):
                        if state.processing and not lost:
                            lost.append(cluster.workers[state.name].pid)
                            psutil.Process(lost[0]).kill()
                time.sleep(0.05)

        threading.Thread(target=lose_a_busy_worker, daemon=True).start()
        rows = mock.grade(course, "class", "--scheduler", cluster.scheduler_address)
    assert lost
    assert [(row["auto_score"], row["status"]) for row in rows.values()] == [
        ("11", "ok"),
        ("15", "ok"),
    ] * 3
