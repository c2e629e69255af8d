"""What an algorithm keeps outside itself neither gives a false certificate nor bars a true one."""

import csv
import functools
import importlib
import json
import multiprocessing
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
import warnings
import wsgiref.headers
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from xmlrpc.client import ServerProxy
from xmlrpc.server import SimpleXMLRPCServer

import joblib
import numpy as np
import pytest
from imblearn.pipeline import make_pipeline as make_sampling_pipeline
from imblearn.under_sampling import RandomUnderSampler
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import BaggingRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.kernel_approximation import RBFSampler
from sklearn.linear_model import LogisticRegression, Ridge, SGDRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.tree import DecisionTreeRegressor

import bbdsl
from bbdsl.algorithms.files import folder_watch
from bbdsl.runtime.backends import automatic

X = np.random.default_rng(0).normal(size=(200, 2))
y = X[:, 0].copy()
QUICK = {"epsilon": 0.5, "delta": 0.5}


def line(level):
    return lambda X: level + X[:, 0]


def test_a_model_that_comes_from_elsewhere_is_not_certified(tmp_path):
    joblib.dump(Ridge().fit(X, y), saved := tmp_path / "model")

    def on_the_whole_table(rows, labels, seed):
        model = Ridge().fit(X, y)
        return lambda X: model.predict(X)

    def by_hand_on_the_whole_table(rows, labels, seed):
        weights = np.linalg.lstsq(X, y)[0]
        return lambda X: X @ weights

    for algorithm in (
        on_the_whole_table,
        by_hand_on_the_whole_table,
        lambda X, y, seed: joblib.load(saved),
        lambda X, y, seed: lambda X: joblib.load(saved).predict(X),
    ):
        with pytest.raises(bbdsl.RunError, match="does not train on the rows"):
            bbdsl.certify(algorithm, X, y, **QUICK)


def test_a_fixed_formula_is_stable_and_the_verdict_says_why():
    result = bbdsl.certify(lambda X, y, seed: line(1), X, y, **QUICK)
    assert result.certified
    assert result.verdict.startswith("Certified, but no refit changed any prediction:")


def test_a_manager_may_keep_a_log_but_not_a_model():
    with multiprocessing.Manager() as manager:
        levels, log = manager.dict(), manager.list()

        def logged(X, y, seed):
            log.append(len(y))
            return line(y.mean())

        result = bbdsl.certify(logged, X, y, jobs=1, **QUICK)
        assert result.certified and len(log) == result.used.fits
        with pytest.raises(bbdsl.RunError, match="reads from a DictProxy"):
            bbdsl.certify(lambda X, y, seed: line(levels.setdefault(seed, y.sum())), X, y, **QUICK)


def test_a_cache_on_a_server_is_found():
    levels = {}
    with SimpleXMLRPCServer(("127.0.0.1", 0), logRequests=False) as server:
        server.register_function(levels.setdefault, "first")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_address[1]}"

        def cached_by_count(X, y, seed):
            return line(ServerProxy(address).first(len(y), float(y[-1]) * 1e-6))

        def cached_by_content(X, y, seed):
            return line(ServerProxy(address).first(str(y.tolist()), float(y.mean())))

        try:
            assert bbdsl.certify(cached_by_content, X, y, **QUICK).certified
            with pytest.raises(bbdsl.RunError, match="connects to a server"):
                bbdsl.certify(cached_by_count, X, y, **QUICK)
        finally:
            server.shutdown()


def test_a_model_that_trains_and_never_moves_is_certified():
    signs = np.sign(X)
    result = bbdsl.certify(lambda X, y, seed: DecisionTreeRegressor().fit(X, y), signs, signs[:, 0], **QUICK)
    assert result.certified and not result.record.refits_differ


PROGRAM = """
import os, sys
train, points, seed, answer = sys.argv[1:]
if %s or not os.path.exists("level"):
    open("level", "w").write(str(len(open(train).readlines()) * %d))
level = open("level").read()
open(answer, "w").write(f"{level}\\n" * (len(open(points).readlines()) - 1))
"""


def skip_without_times_of_reading(script, text):
    script.write_text(text)
    time.sleep(0.02)
    script.read_text()
    if script.stat().st_atime_ns <= script.stat().st_mtime_ns:
        pytest.skip("this file system keeps no times of reading")


def test_a_programs_cache_is_found_and_its_scratch_file_is_not(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    skip_without_times_of_reading(script := Path("fit.py"), PROGRAM % (False, 1))
    program = bbdsl.Command([sys.executable, "-S", "fit.py"])
    with pytest.raises(bbdsl.RunError, match=r"level, which was written earlier"):
        bbdsl.certify(program, X, y, **QUICK)
    assert not Path("level").exists() and len(list(Path().glob("level.bbdsl-*"))) == 1
    script.write_text(PROGRAM % (True, 0))
    assert bbdsl.certify(program, X, y, **QUICK).certified


REWRITES = """
import os, sys
argument, train, points, seed, answer = sys.argv[1:]
store = argument.removeprefix("--store=")
level = open(store).read() if os.path.exists(store) else str(len(open(train).readlines()))
open(store, "w").write(level)
open(answer, "w").write(f"{level}\\n" * (len(open(points).readlines()) - 1))
"""


@pytest.mark.parametrize("argument", ["level", "../level", "--store=../level"])
def test_a_cache_that_a_program_rewrites_in_every_fit_is_found(tmp_path, monkeypatch, argument):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    skip_without_times_of_reading(Path("fit.py"), REWRITES)
    with pytest.raises(bbdsl.RunError, match=r"(?s)other predictions.*level is as it was before the run"):
        bbdsl.certify(bbdsl.Command([sys.executable, "-S", "fit.py", argument]), X, y, jobs=1, **QUICK)
    assert not list(tmp_path.rglob("level"))


def test_an_older_log_that_a_program_rewrites_loses_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("log").write_text("older")
    logs = PROGRAM % (True, 0) + "said = open('log').read() if os.path.exists('log') else ''\n"
    logs += "open('log', 'w').write(said + ' fit')"
    skip_without_times_of_reading(Path("fit.py"), logs)
    result = bbdsl.certify(bbdsl.Command([sys.executable, "-S", "fit.py"]), X, y, jobs=1, **QUICK)
    # Nor would it lose what another program adds while rounds are confirmed.
    assert result.certified and Path("log").read_text().startswith("older" + " fit" * (result.used.fits + 2))


def test_a_file_that_another_program_keeps_rewriting_is_never_moved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("count").write_text("x")
    skip_without_times_of_reading(Path("fit.py"), PROGRAM % (True, 0) + "import time; time.sleep(0.2)")
    counts = "import time\nwhile True:\n    with open('count', 'r+') as file:\n"
    counts += "        file.write(file.read()[-1])\n    time.sleep(0.03)"
    with subprocess.Popen([sys.executable, "-S", "-c", counts]) as other:
        try:
            assert bbdsl.certify(bbdsl.Command([sys.executable, "-S", "fit.py"]), X, y, **QUICK).certified
            assert other.poll() is None
        finally:
            other.kill()


def test_files_that_another_program_reads_once_each_are_left_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    skip_without_times_of_reading(Path("fit.py"), PROGRAM % (True, 0) + "import time; time.sleep(0.1)")
    batches = """import os, time
os.mkdir("batches")
for number in range(10_000):
    open(f"batches/{number}", "w").write("rows")
    open(f"batches/{max(0, number - 50)}").read()
    time.sleep(0.01)"""
    with subprocess.Popen([sys.executable, "-S", "-c", batches]) as other:
        try:
            assert bbdsl.certify(bbdsl.Command([sys.executable, "-S", "fit.py"]), X, y, **QUICK).certified
        finally:
            other.kill()


KEEPS_THE_LAST = """
import glob, os, sys, time
train, points, seed, answer = sys.argv[1:]
older = glob.glob("checkpoint-*")
level = open(older[0]).read() if older and %s else str(len(open(train).readlines()) * %d)
open(f"checkpoint-{time.time_ns()}", "w").write(level)
list(map(os.remove, older))
open(answer, "w").write(f"{level}\\n" * (len(open(points).readlines()) - 1))
"""


def test_a_program_may_keep_its_last_checkpoint_but_not_resume_from_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    program = bbdsl.Command([sys.executable, "-S", "fit.py"])
    skip_without_times_of_reading(Path("fit.py"), KEEPS_THE_LAST % (True, 1))
    with pytest.raises(bbdsl.RunError, match="other predictions"):
        bbdsl.certify(program, X, y, jobs=1, **QUICK)
    Path("fit.py").write_text(KEEPS_THE_LAST % (False, 0))
    assert bbdsl.certify(program, X, y, jobs=1, **QUICK).certified


IN_A_DATABASE = """
import sqlite3, sys
train, points, seed, answer = sys.argv[1:]
labels = [float(line.split(",")[-1]) for line in open(train).readlines()[1:]]
with sqlite3.connect("runs.db") as runs:
    runs.execute("INSERT INTO levels VALUES (?)", [sum(labels) / len(labels)])
    level = runs.execute("SELECT level FROM levels").fetchall()[%d][0]
open(answer, "w").writelines(f"{level + float(x.split(',')[0])}\\n" for x in open(points).readlines()[1:])
"""


def test_a_program_may_log_to_an_older_database_but_not_take_its_model_from_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with closing(sqlite3.connect("runs.db")) as runs:
        runs.execute("CREATE TABLE levels (level)")
    program = bbdsl.Command([sys.executable, "-S", "fit.py"])
    skip_without_times_of_reading(Path("fit.py"), IN_A_DATABASE % -1)
    assert bbdsl.certify(program, X, y, jobs=1, **QUICK).certified
    Path("fit.py").write_text(IN_A_DATABASE % 0)
    with pytest.raises(bbdsl.RunError, match="follow the fits before it"):
        bbdsl.certify(program, X, y, jobs=1, **QUICK)


def test_a_program_that_resumes_from_numbered_checkpoints_is_found(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    numbered = REWRITES.replace("open(store)", "open(f'{store}{len(os.listdir()) - 1}')")
    numbered = numbered.replace("exists(store)", "exists(store + '1')")
    numbered = numbered.replace("open(store, ", "open(f'{store}{len(os.listdir())}', ")
    skip_without_times_of_reading(Path("fit.py"), numbered)
    with pytest.raises(bbdsl.RunError, match="written earlier in the run"):
        bbdsl.certify(bbdsl.Command([sys.executable, "-S", "fit.py", "level"]), X, y, jobs=1, **QUICK)


def test_runs_of_a_program_that_share_a_scratch_file_take_turns(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(automatic, "START_SECONDS", 0)
    skip_without_times_of_reading(Path("fit.py"), PROGRAM % (True, 0))
    monkeypatch.setattr(automatic.Automatic, "_prepare", lambda *_, **__: pytest.fail("it went to workers"))
    assert bbdsl.certify(bbdsl.Command([sys.executable, "-S", "fit.py"]), X, y, **QUICK).certified


def test_a_pool_of_processes_outside_the_fit_is_not_tested_as_threads():
    def fit(X, y, seed):
        return line(pool.submit(abs, 0).result())

    with ProcessPoolExecutor(1) as pool, pytest.raises(bbdsl.RunError, match="make the pool inside the fit"):
        bbdsl.certify(fit, X, y, **QUICK)


def test_a_cache_is_found_beyond_the_nearest_files(tmp_path, monkeypatch):
    monkeypatch.setattr(folder_watch, "_NEAREST_ENTRIES", 1)
    (cache := tmp_path / "models" / "cache" / "level").parent.mkdir(parents=True)
    began = time.time() - 1
    cache.write_text("1")
    watch = folder_watch.FolderWatch([str(tmp_path)], began)
    os.utime(cache, ns=(time.time_ns(), cache.stat().st_mtime_ns))
    assert watch.files_used() == {str(cache)}


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_cache_that_a_refused_run_made_does_not_serve_the_next(tmp_path, jobs):
    cache = tmp_path / "level"

    def fit(X, y, seed):
        if not cache.exists():
            cache.write_text(str(len(y)))
        return line(int(cache.read_text() or 0))

    for runs in (1, 2):
        with pytest.raises(bbdsl.RunError, match="written earlier"):
            bbdsl.certify(fit, X, y, **QUICK | {"jobs": jobs})
        assert len(list(tmp_path.glob("level.bbdsl-*"))) == runs


def test_a_fit_may_write_to_what_cannot_be_copied(tmp_path):
    count = multiprocessing.Value("i", 0)
    with tempfile.NamedTemporaryFile("w+") as log, ThreadPoolExecutor(1) as pool:
        writer = csv.writer(log)

        def fit(X, y, seed):
            with count.get_lock():
                count.value += 1
            writer.writerow([len(X)])
            log.flush()
            return line(pool.submit(np.mean, y).result())

        result = bbdsl.certify(fit, X, y, **QUICK)
        assert result.certified
        assert count.value == len(Path(log.name).read_text().split()) == result.used.fits
        with pytest.raises(bbdsl.RequestError, match="cannot go to another process"):
            bbdsl.certify(fit, X, y, jobs=2, **QUICK)


def test_a_fit_that_reads_what_cannot_be_copied_is_not_certified():
    with closing(sqlite3.connect(":memory:")) as database:

        def fit(X, y, seed):
            database.execute(f"create table if not exists levels as select {len(y)}")
            return line(database.execute("select * from levels").fetchone()[0])

        with pytest.raises(bbdsl.RunError, match="reads from a Connection"):
            bbdsl.certify(fit, X, y, **QUICK)


@pytest.mark.parametrize("made_inside", [False, True])
def test_joblibs_cache_is_turned_off(tmp_path, made_inside):
    def count(y):
        return len(y)

    outside = joblib.Memory(tmp_path, verbose=0).cache(count, ignore=["y"])

    def fit(X, y, seed):
        return line((joblib.Memory(tmp_path).cache(count, ignore=["y"]) if made_inside else outside)(y))

    assert bbdsl.certify(fit, X, y, **QUICK).outcome == "unstable"
    assert not list(tmp_path.rglob("*.pkl")) and joblib.Memory(tmp_path).location


@pytest.mark.skipif(sys.platform != "linux" or sys.version_info >= (3, 14), reason="needs pools that fork")
def test_a_fit_may_use_a_pool_of_processes():
    def fit(X, y, seed):
        with multiprocessing.Pool(1) as pool:
            assert multiprocessing.get_start_method() == "fork"
            return line(pool.apply(np.mean, [y]))

    assert bbdsl.certify(fit, X, y, **QUICK).certified


def test_fits_that_share_a_checkpoint_take_turns(tmp_path, monkeypatch):
    monkeypatch.setattr(automatic, "START_SECONDS", 0)
    here = os.getpid()

    def fit(X, y, seed):
        np.save(tmp_path / "best.npy", len(y) if os.getpid() == here else np.nan)
        return line(np.load(tmp_path / "best.npy"))

    assert bbdsl.certify(fit, X, y, **QUICK).outcome == "unstable"


def rewrites(path, level):
    levels = [*json.loads(path.read_text()), level] if path.exists() else [level]
    path.write_text(json.dumps(levels))
    return levels[0]


def appends(path, level):
    with path.open("a") as file:
        print(level, file=file)
    return float(path.read_text().split()[0])


def reads_in_a_thread(path, level):
    with ThreadPoolExecutor(1) as pool:
        if not path.exists():
            pool.submit(path.write_text, str(level)).result()
        return float(pool.submit(path.read_text).result())


def rotates(path, level):
    path.mkdir(exist_ok=True)
    older = sorted(path.iterdir())
    first = older[-1].read_text() if older else str(level)
    (path / f"{time.time_ns()}").write_text(first)
    for file in older:
        file.unlink()
    return float(first)


def swaps_a_folder(path, level):
    levels = json.loads((path / "state").read_text()) if (path / "state").exists() else []
    (new := path.with_suffix(".new")).mkdir()
    (new / "state").write_text(json.dumps([*levels, level]))
    shutil.rmtree(path, ignore_errors=True)
    new.rename(path)
    return [*levels, level][0]


def asks_a_database(path, level):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("create table if not exists levels (level)")
        database.execute("insert into levels values (?)", [level])
        return database.execute("select level from levels").fetchone()[0]


def with_an_honest_step(first_level, path):
    return lambda X, y, seed: line(first_level(path, len(y)) + y.mean())


@pytest.mark.parametrize("first_level", [rewrites, appends, rotates, swaps_a_folder, asks_a_database])
def test_a_file_that_hands_on_a_model_gives_no_certificate_at_any_try(tmp_path, first_level):
    for options in ({}, {"timeout": 60}):
        with pytest.raises(bbdsl.RunError, match=r"must depend on its|nothing of what the fits had written"):
            bbdsl.certify(with_an_honest_step(first_level, tmp_path / "levels"), X, y, **QUICK, **options)


@pytest.mark.parametrize(("first_level", "empty"), [(rewrites, "[]"), (appends, ""), (asks_a_database, "")])
def test_a_store_from_before_the_run_is_put_back_and_nothing_is_lost(tmp_path, first_level, empty):
    (path := tmp_path / "levels").write_text(empty)
    mode = path.stat().st_mode
    with pytest.raises(bbdsl.RunError, match="must depend on its") as refusal:
        bbdsl.certify(with_an_honest_step(first_level, path), X, y, **QUICK)
    assert (path.read_text(), path.stat().st_mode) == (empty, mode)
    kept = refusal.value.__notes__[0].rpartition(" is in ")[2].removesuffix(".")
    assert first_level(Path(kept), 0) == 180


def test_a_file_that_no_substitute_can_stand_for_gives_no_certificate(tmp_path):
    (path := tmp_path / "levels").write_text("[]")

    def fit(X, y, seed, opener=open):
        with opener(path) as file:
            levels = [*json.load(file), len(y)]
        path.write_text(json.dumps(levels))
        return line(levels[0] + y.mean())

    with pytest.raises(bbdsl.RunError, match="levels"):
        bbdsl.certify(fit, X, y, **QUICK)


def test_a_cache_that_a_thread_reads_is_found(tmp_path):
    with pytest.raises(bbdsl.RunError, match="written earlier in the run"):
        bbdsl.certify(lambda X, y, seed: line(reads_in_a_thread(tmp_path / "level", len(y))), X, y, **QUICK)


def test_a_log_that_is_read_and_rewritten_is_kept_whole(tmp_path):
    (log := tmp_path / "log").write_text("[0]")
    result = bbdsl.certify(lambda X, y, seed: line(rewrites(log, len(y))), X, y, **QUICK)
    assert result.certified and list(tmp_path.iterdir()) == [log]
    assert json.loads(log.read_text()) == [0, 180] + [179] * (result.used.fits - 1)


def test_an_older_log_that_compiled_code_rewrites_is_kept_whole(tmp_path):
    polars = pytest.importorskip("polars")
    polars.DataFrame({"rows": range(50)}).write_csv(log := tmp_path / "log.csv")

    def fit(X, y, seed):
        older = [polars.read_csv(log)] if log.exists() else []
        polars.concat([*older, polars.DataFrame({"rows": [len(y)]})]).write_csv(log)
        # Files are stamped by a coarse clock.
        time.sleep(0.02)
        return line(y.mean())

    result = bbdsl.certify(fit, X, y, **QUICK)
    assert result.certified and list(tmp_path.iterdir()) == [log]
    assert len(polars.read_csv(log)) == 50 + result.used.fits


def test_a_cache_of_a_library_that_the_fit_imports_is_found(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def fit(X, y, seed):
        from pyarrow import OSFile

        try:
            with OSFile("level") as file:
                level = int(file.read())
        except FileNotFoundError:
            with OSFile("level", "w") as file:
                file.write(b"%d" % (level := len(y)))
        return line(level + y.mean())

    with pytest.raises(bbdsl.RunError, match="written earlier in the run"):
        bbdsl.certify(fit, X, y, **QUICK)


def test_a_large_array_that_a_fit_changes_gives_no_certificate():
    large = np.zeros(1 << 20)

    def fit(X, y, seed):
        if not large[0]:
            np.add.at(large, [0], len(y))
        return line(large[0])

    with pytest.raises(bbdsl.RunError, match="large array"):
        bbdsl.certify(fit, X, y, **QUICK)


def test_a_modules_own_connection_is_made_anew_in_each_process(tmp_path, monkeypatch):
    (tmp_path / "lookups.py").write_text("import sqlite3\ndatabase = sqlite3.connect(':memory:')\n")
    monkeypatch.syspath_prepend(tmp_path)
    lookups = importlib.import_module("lookups")

    def fit(X, y, seed):
        return line(lookups.database.execute("select 1").fetchone()[0])

    with closing(sys.modules["lookups"].database):
        assert bbdsl.certify(fit, X, y, **QUICK).certified
    del sys.modules["lookups"]


def test_a_setting_that_workers_import_anew_is_compared_with_the_callers(tmp_path, monkeypatch):
    (tmp_path / "with_settings.py").write_text(
        "import sqlite3, types\n"
        "settings = types.SimpleNamespace(store=sqlite3.connect(':memory:'), step=0)\n"
        "def fit(X, y, seed):\n"
        "    return lambda X: settings.step * len(y) + X[:, 0]\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module("with_settings")
    assert bbdsl.certify(module.fit, X, y, jobs=2, **QUICK).certified
    module.settings.step = 1
    with pytest.raises(bbdsl.RunError, match="other predictions in a worker"):
        bbdsl.certify(module.fit, X, y, jobs=2, **QUICK)


def test_a_model_that_new_seeds_never_reach_is_not_certified_against_them():
    with pytest.raises(bbdsl.RunError, match="always sets random_state=0"):
        bbdsl.certify(lambda X, y, seed: SGDRegressor(random_state=0).fit(X, y), X, y, change="seed", **QUICK)
    assert bbdsl.certify(
        lambda X, y, seed: Ridge(random_state=seed).fit(X, y), X, y, change="seed", **QUICK
    ).certified


def with_a_step(step):
    return lambda X, y, seed: make_sampling_pipeline(step(), LogisticRegression()).fit(X, y > np.median(y))


def with_features_by_hand(X, y, seed):
    features = RBFSampler(random_state=42).fit(X)
    model = Ridge().fit(features.transform(X), y)
    return lambda X: model.predict(features.transform(X))


@pytest.mark.parametrize(
    "fit",
    [
        with_a_step(lambda: RandomUnderSampler(random_state=42)),
        with_a_step(lambda: RBFSampler(random_state=42)),
        with_features_by_hand,
        lambda X, y, seed: make_pipeline(FrozenEstimator(SGDRegressor(random_state=42).fit(X, y))),
        lambda X, y, seed: SGDRegressor(random_state=np.random.RandomState(42)).fit(X, y),
    ],
)
def test_each_part_that_a_fit_trains_must_get_the_new_seeds(fit):
    with pytest.raises(bbdsl.RunError, match="always sets random_state="):
        bbdsl.certify(fit, X, y, change="seed", **QUICK | {"epsilon": 0.5})


def test_a_booster_that_is_given_no_seed_is_not_certified_against_new_ones():
    lightgbm = pytest.importorskip("lightgbm")

    def fit(X, y, seed):
        return lightgbm.LGBMRegressor(n_estimators=3, colsample_bytree=0.5, verbose=-1).fit(X, y)

    with pytest.raises(bbdsl.RunError, match="never reach the LGBMRegressor"):
        bbdsl.certify(fit, X, y, change="seed", **QUICK)


def test_a_model_that_gets_the_seed_does_not_hide_one_that_keeps_its_own():
    pretrained = SGDRegressor(random_state=0).fit(X, -y)

    def blend(X, y, seed, second):
        models = [SGDRegressor(random_state=seed).fit(X, y), second(X, y)]
        return lambda X: sum(model.predict(X) for model in models)

    fixed = functools.partial(blend, second=lambda X, y: SGDRegressor(random_state=7).fit(X, y))
    with pytest.raises(bbdsl.RunError, match="always sets random_state=7"):
        bbdsl.certify(fixed, X, y, change="seed", **QUICK)
    on_top = functools.partial(blend, second=lambda *_: pretrained)
    assert bbdsl.certify(on_top, X, y, change="seed", **QUICK).certified


@pytest.mark.parametrize("grid", [{"last__random_state": [7]}, {"last": [SGDRegressor(random_state=7)]}])
def test_a_seed_that_a_searchs_grid_fixes_is_the_users(grid):
    def fit(X, y, seed):
        return GridSearchCV(Pipeline([("last", SGDRegressor())]), grid, cv=2).fit(X, y)

    with pytest.raises(bbdsl.RunError, match="always sets random_state=7"):
        bbdsl.certify(fit, X, y, change="seed", **QUICK)


def test_a_seed_that_a_library_chooses_or_replaces_is_not_the_users():
    def fit(X, y, seed):
        members = BaggingRegressor(SGDRegressor(random_state=7), 2, random_state=seed).fit(X, y)
        calibrated = CalibratedClassifierCV(cv=2).fit(X, y > 0)
        return lambda X: members.predict(X) + calibrated.predict_proba(X)[:, 1]

    assert bbdsl.certify(fit, X, y, change="seed", **QUICK).certified


def test_a_checkpoint_that_only_some_rounds_would_change_is_found(tmp_path):
    checkpoint = tmp_path / "checkpoint"

    def resumes(X, y, seed):
        words = checkpoint.read_text().split() if checkpoint.exists() else [str(int(y.sum()) % 2)]
        checkpoint.write_text(" ".join([*words, "saved"]))
        return line(int(words[0]))

    # Only an odd label changes the model when it is dropped.
    with pytest.raises(bbdsl.RunError, match="other predictions"):
        bbdsl.certify(resumes, X, np.arange(200) % 4 == 0, epsilon=0.5, seed=1)


def test_a_cache_of_compiled_code_is_found_under_an_honest_step(tmp_path, monkeypatch):
    xgboost = pytest.importorskip("xgboost")
    monkeypatch.chdir(tmp_path)

    def two_stages(X, y, seed):
        model = xgboost.XGBRegressor(n_estimators=2)
        if "first.json" in os.listdir():
            model.load_model("first.json")
        else:
            model.fit(X, y).save_model("first.json")
        return lambda X: model.predict(X) + y.mean()

    with pytest.raises(bbdsl.RunError, match=r"first\.json"):
        bbdsl.certify(two_stages, X, y, **QUICK)


def test_a_fit_may_write_the_same_file_each_time(tmp_path):
    def fit(X, y, seed):
        (tmp_path / "settings.json").write_text("{}")
        return line(y.mean())

    assert bbdsl.certify(fit, X, y, **QUICK).certified


def test_a_submodule_that_was_imported_by_its_full_name_reaches_other_processes():
    def fit(X, y, seed):
        return line(y.mean() * len(wsgiref.headers.Headers([("a", "b")])))

    assert bbdsl.certify(fit, X, y, **QUICK).certified


def test_a_journal_that_could_not_be_confirmed_is_not_resumed(tmp_path):
    def resumes(X, y, seed):
        words = (tmp_path / "state").read_text().split() if (tmp_path / "state").exists() else [str(y.sum())]
        (tmp_path / "state").write_text(" ".join([*words, "saved"]))
        return line(float(words[0]))

    for words in ("other predictions", "could not be confirmed"):
        with pytest.raises(bbdsl.Error, match=words):
            bbdsl.certify(resumes, X, y, journal=tmp_path / "journal", **QUICK)


STORE = """
import sqlite3

class Store:
    def __init__(self, path):
        self.database, self.memo = sqlite3.connect(path, isolation_level=None), {}
        self.database.execute("create table if not exists columns (best)")

    def in_memory(self, best):
        return self.memo.setdefault("best", best)

    def on_disk(self, best):
        if not (found := self.database.execute("select best from columns").fetchone()):
            self.database.execute("insert into columns values (?)", [best])
        return found[0] if found else best

store = Store(%r)
"""


@pytest.mark.parametrize("way", ["in_memory", "on_disk"])
def test_a_choice_that_a_modules_own_store_remembers_is_found(tmp_path, monkeypatch, way):
    (tmp_path / "stores.py").write_text(STORE % str(tmp_path / "store.sqlite"))
    monkeypatch.syspath_prepend(tmp_path)
    stores = importlib.import_module("stores")

    def fit(X, y, seed):
        return line(getattr(stores.store, way)(int(y.mean() > -0.4)) + y.mean())

    with closing(sys.modules["stores"].store.database), pytest.raises(bbdsl.RunError, match="must depend on"):
        bbdsl.certify(fit, X, y, **QUICK)
    del sys.modules["stores"]


def test_an_output_folder_that_each_fit_makes_anew_is_there_after_the_run(tmp_path):
    def fit(X, y, seed):
        shutil.rmtree(out := tmp_path / "out", ignore_errors=True)
        (out / "models").mkdir(parents=True)
        (out / "models" / "rows").write_text(str(len(y)))
        return line(y.mean())

    assert bbdsl.certify(fit, X, y, **QUICK).certified
    assert (tmp_path / "out" / "models" / "rows").read_text() in ("179", "180")


def test_a_fit_that_keeps_only_its_newest_checkpoints_leaves_them(tmp_path):
    def fit(X, y, seed):
        (tmp_path / str(time.time_ns())).write_text("model")
        for older in sorted(tmp_path.iterdir())[:-2]:
            older.unlink()
        return line(y.mean())

    assert bbdsl.certify(fit, X, y, **QUICK).certified
    assert len(list(tmp_path.iterdir())) == 2


def test_a_fit_may_log_to_a_database_that_is_open_elsewhere(tmp_path):
    path = tmp_path / "runs.sqlite"

    def fit(X, y, seed):
        with closing(sqlite3.connect(path, isolation_level=None)) as own:
            own.execute("insert into runs values (?)", [len(y)])
        return line(y.mean())

    with closing(sqlite3.connect(path, isolation_level=None)) as dashboard:
        dashboard.executescript("pragma journal_mode=wal; create table runs (rows)")
        result = bbdsl.certify(fit, X, y, **QUICK)
        assert result.certified
        assert dashboard.execute("select count(*) from runs").fetchone() == (result.used.fits,)


def test_a_run_that_ends_quietly_with_no_certificate_keeps_what_the_fits_logged(tmp_path):
    (log := tmp_path / "log").write_text("[0]")

    def fit(X, y, seed):
        return line(rewrites(log, len(y)) + np.random.default_rng().random())

    result = bbdsl.certify(fit, X, y, groups=np.arange(200) % 10, epsilon=1e-9, delta=0.95)
    assert result.reproducible is False and not result.certified
    assert len(json.loads(log.read_text())) == 1 + result.used.fits


def test_a_certificate_of_your_own_code_says_what_it_leaves_out():
    def leaves_out(algorithm):
        return "before the run" in " ".join(bbdsl.certify(algorithm, X, y, **QUICK).certificate.assumptions)

    assert leaves_out(lambda X, y, seed: line(y.mean())) and not leaves_out(Ridge())


def test_an_experiment_does_not_replace_the_best_model_so_far(tmp_path):
    (best := tmp_path / "best").write_text("-0.3")

    def fit(X, y, seed):
        if y.mean() < float(best.read_text()):
            best.write_text(str(y.mean()))
        return line(y.mean())

    assert bbdsl.certify(fit, X, y, **QUICK).certified
    assert best.read_text() == "-0.3"


def test_a_checkpoint_that_fits_move_away_is_back_after_a_refusal(tmp_path):
    (checkpoint := tmp_path / "level").write_text("7")

    def fit(X, y, seed):
        level = float(checkpoint.read_text()) if checkpoint.exists() else 0
        if level:
            checkpoint.rename(tmp_path / str(time.time_ns()))
        checkpoint.write_text(str(level := level + 0.001))
        return line(level)

    with pytest.raises(bbdsl.RunError, match="must depend on"):
        bbdsl.certify(fit, X, y, **QUICK)
    assert checkpoint.read_text() == "7"


def test_a_module_that_is_found_by_its_name_is_each_fits_own(tmp_path, monkeypatch):
    (tmp_path / "plugin_memo.py").write_text("chosen = {}")
    monkeypatch.syspath_prepend(tmp_path)
    memo = importlib.import_module(name := "plugin_memo")

    def fit(X, y, seed):
        return line(importlib.import_module(name).chosen.setdefault(0, len(y)))

    assert bbdsl.certify(fit, X, y, **QUICK).outcome == "unstable"
    assert sys.modules.pop(name) is memo and memo.chosen == {}


@pytest.mark.parametrize(
    "strictly", [lambda: warnings.catch_warnings(action="error"), lambda: np.errstate(all="raise")]
)
def test_a_warning_that_the_caller_made_an_error_is_one_in_workers(strictly):
    def fit(X, y, seed):
        try:
            np.log(np.zeros(1))
        except (RuntimeWarning, FloatingPointError):
            return line(len(y))
        return line(0)

    with strictly():
        assert bbdsl.certify(fit, X, y, jobs=2, **QUICK).outcome == "unstable"


@pytest.mark.skipif(not os.access("/dev/shm", os.W_OK), reason="there is no such folder")
def test_a_cache_in_shared_memorys_folder_is_found():
    with (
        tempfile.TemporaryDirectory(dir="/dev/shm") as folder,
        pytest.raises(bbdsl.RunError, match="earlier"),
    ):
        bbdsl.certify(lambda X, y, seed: line(reads_in_a_thread(Path(folder, "n"), len(y))), X, y, **QUICK)


def test_a_status_file_that_is_rewritten_alike_is_no_cache(tmp_path):
    def fit(X, y, seed):
        status = tmp_path / "status"
        status.write_text(status.read_text() if status.exists() else "done")
        return line(y.mean())

    assert bbdsl.certify(fit, X, y, **QUICK).certified


def test_a_filled_cache_is_refused_where_the_original_cannot_be_tried():
    settings = functools.cache(lambda: {"level": 0})

    def fit(X, y, seed):
        sqlite3.connect(":memory:").close()
        return line(settings()["level"] * len(y) + y.mean())

    assert bbdsl.certify(fit, X, y, **QUICK).certified
    settings()["level"] = 1
    with pytest.raises(bbdsl.RunError, match="cache_clear"):
        bbdsl.certify(fit, X, y, **QUICK)


def test_a_setting_in_the_name_of_a_checkpoint_is_found(tmp_path):
    def fit(X, y, seed):
        level = next((int(file.name) for file in tmp_path.glob("*")), len(y))
        (tmp_path / str(level)).write_text("model")
        return line(level + y.mean())

    with pytest.raises(bbdsl.RunError, match="must depend on"):
        bbdsl.certify(fit, X, y, **QUICK)


def test_a_setting_gets_no_seed_through_a_decorator_that_is_an_object():
    class Timed:
        def __init__(self, function):
            self.function = function

        def __call__(self, *arguments):
            return self.function(*arguments)

    with pytest.raises(bbdsl.Error, match="the seed as its alpha"):
        bbdsl.certify(Timed(lambda X, y, alpha=1: line(alpha)), X, y, **QUICK)


SMOOTHS = """
import sys
train, points, seed, answer = sys.argv[1:]
cells = [float(line.split(",")[0]) for line in open(points).readlines()[1:]]
open(answer, "w").writelines(f"{sum(cells[at : at + 2])}\\n" for at in range(len(cells)))
"""


def test_a_program_that_mixes_neighbouring_points_is_refused():
    with pytest.raises(bbdsl.RunError, match="other points in its batch"):
        bbdsl.certify(bbdsl.Command([sys.executable, "-S", "-c", SMOOTHS]), X, y, **QUICK)


def test_a_file_behind_a_link_is_never_taken_for_a_new_one(tmp_path):
    (project := tmp_path / "project").mkdir()
    (store := tmp_path / "store").mkdir()
    (store / "old").touch()
    (project / "data").symlink_to(store)
    listing = folder_watch.Listing([str(project)])
    assert listing.lacked(str(project / "new")) and not listing.lacked(str(project / "data" / "old"))
