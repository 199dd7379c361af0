"""Times sigtest beside its peers, all on two threads, and prints a Markdown table.

    python benches/peers/compare.py [--quick] [GROUP...]

Needs numpy, scipy, scikit-learn, xgboost, lightgbm, igraph and athena-mathlab,
 and an Rscript (on the path, or in $RSCRIPT)
with sigclust, mclust and ranger. Each time is the best of several runs.
The rows on real data need the scorecard's data directory in $SIGTEST_DATA.
"""

import importlib.util
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"):
    os.environ[name] = "2"
for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(name, None)
warnings.simplefilter("ignore")

import numpy as np
from scipy.linalg import subspace_angles
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import adjusted_rand_score, roc_auc_score
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import kneighbors_graph

HERE = Path(__file__).resolve().parent
TARGET = HERE.parents[1] / "target"
SCRATCH = tempfile.TemporaryDirectory()
QUICK = "--quick" in sys.argv
DATA_DIRECTORY = os.environ.get("SIGTEST_DATA", "")
RNG = np.random.default_rng(0)

# The minimum duration in seconds, and the quality metric (NaN if there is none).
Timing = tuple[float, float]


def write_inputs(**matrices: np.ndarray) -> None:
    """Writes inputs where the other programs look for them."""
    for name, x in matrices.items():
        np.concatenate([x.shape, x.ravel()]).astype("<f8").tofile(Path(SCRATCH.name) / name)


def run_program(command: Sequence[str | Path], workload: str, *parameters: int) -> Timing:
    command_line = [*command, workload, SCRATCH.name, *parameters]
    process = subprocess.run([str(argument) for argument in command_line], check=True, stdout=subprocess.PIPE, text=True)
    seconds, quality = map(float, process.stdout.split()[-2:])
    return seconds, quality


def time_sigtest(*arguments: Any) -> Timing:
    return run_program([TARGET / "release/speed"], *arguments)


def time_rust_peer(*arguments: Any) -> Timing:
    return run_program([TARGET / "peers/release/rust-peers"], *arguments)


def time_r_peer(*arguments: Any) -> Timing:
    return run_program([os.environ.get("RSCRIPT", "Rscript"), HERE / "peers.R"], *arguments)


def time_call(work: Callable[[], Any], quality: Callable[[Any], float] = lambda _: float("nan")) -> Timing:
    first_start = time.perf_counter()
    times: list[float] = []
    while len(times) < (1 if QUICK or sum(times) > 2 else 3) or time.perf_counter() - first_start < 0.5:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), quality(result)


def print_row(
    workload: str, sigtest_timing: Timing, peers: dict[str, Timing], goal: float | None, measure: str | None = None, iteration_count: int = 1
) -> None:
    def format_timing(result: Timing) -> str:
        milliseconds = 1000 * result[0] / iteration_count
        quality = f" [{result[1]:.4f}]" if measure and result[1] == result[1] else ""
        return (f"{milliseconds:,.0f}" if milliseconds >= 100 else f"{milliseconds:.3g}") + quality

    ratio = min(result[0] for result in peers.values()) / sigtest_timing[0]
    listed = "; ".join(f"{name} {format_timing(result)}" for name, result in sorted(peers.items(), key=lambda p: p[1][0]))
    status = f"{goal:.2g}×: {'met' if ratio >= goal else '**missed**'}" if goal else ""
    label = f"{workload} [{measure}]" if measure else workload
    print(f"| {label} | {format_timing(sigtest_timing)} | {listed} | {ratio:.1f}× | {status} |", flush=True)


def sample_gaussian_clusters(row_count: int, column_count: int, component_count: int, spread: float = 2.0) -> np.ndarray:
    return RNG.normal(size=(component_count, column_count))[np.arange(row_count) % component_count] * spread + RNG.normal(size=(row_count, column_count))


def sample_events(row_count: int, column_count: int, shifted: bool) -> np.ndarray:
    x = RNG.normal(size=(row_count, column_count))
    if shifted:
        x[:, :3] += 0.3
        x[:, 3] *= 1.3
    return x


def compare_em_iteration(row_count: int, column_count: int, component_count: int, goal: float | None) -> None:
    x, iterations = sample_gaussian_clusters(row_count, column_count, component_count, 3 / column_count**0.5), 20
    write_inputs(x=x)
    model = GaussianMixture(component_count, max_iter=iterations, tol=0, init_params="random_from_data", random_state=0)
    peers = {
        "scikit-learn": time_call(lambda: model.fit(x)),
        "mclust": time_r_peer("em", component_count, iterations),
        "linfa": time_rust_peer("em", component_count, iterations),
    }
    print_row(f"EM iteration, {row_count:,} × {column_count}, k = {component_count}", time_sigtest("em", component_count, iterations), peers, goal, iteration_count=iterations)


def compare_em() -> None:
    for shape in [(500, 2, 2, 15), (100_000, 2, 4, 20), (100_000, 16, 8, 20), (20_000, 64, 4, 8)]:
        compare_em_iteration(*shape)


def compare_em_untuned() -> None:
    for shape in [(30, 2, 2), (20_000, 1, 3), (20_000, 3, 3), (20_000, 7, 5), (10_000, 33, 3), (10_000, 5, 50)]:
        compare_em_iteration(*shape, None)


def compare_em_defaults() -> None:
    overlapping = sample_gaussian_clusters(2000, 3, 4, 1.2)
    for name, x in [("overlapping", overlapping), ("badly scaled", sample_gaussian_clusters(2000, 3, 4) * [1e3, 1, 1e-2])]:
        write_inputs(x=x)
        peers = {
            "scikit-learn": time_call(partial(GaussianMixture(4, random_state=0).fit, x), partial(GaussianMixture.score, X=x)),
            "mclust": time_r_peer("em-default", 4),
        }
        print_row(f"EM with each tool's defaults, {name}", time_sigtest("em-default", 4), peers, None, "mean log density")


def compare_sigclust() -> None:
    for row_count, column_count, goal in [(100, 1000, 20), (300, 500, 20), (2000, 10, 10)]:
        write_inputs(x=sample_gaussian_clusters(row_count, column_count, 2, 2 / column_count**0.5))
        peers = {"R sigclust": time_r_peer("sigclust", 200)}
        print_row(f"SigClust, soft threshold, 200 draws, {row_count:,} × {column_count:,}", time_sigtest("sigclust-soft", 200), peers, goal, "index")
        print_row("The default test on the same", time_sigtest("sigclust-default", 200), peers, 5)
    if not QUICK:
        x = sample_gaussian_clusters(300, 20_000, 2, 0.05)
        write_inputs(x=x[:, :5000])
        peers = {"R sigclust with only 200 draws on only 300 × 5,000": time_r_peer("sigclust", 200)}
        write_inputs(x=x)
        print_row("SigClust, soft threshold, 999 draws, 300 × 20,000", time_sigtest("sigclust-soft", 999), peers, 30)
        print_row("The default test on the same", time_sigtest("sigclust-default", 999), peers, 30)


def compare_rift() -> None:
    def fit_sequence(x: np.ndarray, max_component_count: int) -> None:
        """The same steps as ours: for each count the family with the best BIC, then held-out densities."""
        first, second = x[::2], x[1::2]
        for component_count in range(1, max_component_count + 1):
            fits = [GaussianMixture(component_count, covariance_type=family).fit(first) for family in ("full", "tied", "diag", "spherical")]
            min(fits, key=lambda fit: fit.bic(first)).score_samples(second)

    for name, workload, row_count, column_count, component_count, max_component_count in [("RIFT", "rift", 1000, 5, 2, 2), ("S-RIFT to 14 components", "s-rift", 400, 10, 4, 14)]:
        x = RNG.permutation(sample_gaussian_clusters(row_count, column_count, component_count, 1.3))
        write_inputs(x=x)
        peers = {"scikit-learn": time_call(partial(fit_sequence, x, max_component_count)), "mclust": time_r_peer("rift", max_component_count)}
        print_row(f"{name}, {row_count:,} × {column_count}", time_sigtest(workload, max_component_count), peers, 10)


def run_leiden(x: np.ndarray) -> list[int]:
    import igraph

    sources, targets = kneighbors_graph(x, 14, n_jobs=2).nonzero()
    graph = igraph.Graph(len(x), np.c_[sources, targets]).simplify()
    return list(graph.community_leiden("modularity").membership)


def compare_clusters() -> None:
    for row_count in [20_000] if QUICK else [20_000, 200_000]:
        x, classes = sample_gaussian_clusters(row_count, 30, 5, 1.0), np.arange(row_count) % 5
        write_inputs(x=x, classes=classes[:, None])
        peers = {"Leiden": time_call(partial(run_leiden, x), partial(adjusted_rand_score, classes))}
        print_row(f"`clusters`, five Gaussians, {row_count:,} × 30", time_sigtest("clusters"), peers, 2, "index")
    for name in ["s1", "statlog"] if DATA_DIRECTORY else []:
        table = np.loadtxt(Path(DATA_DIRECTORY) / "benchmarks" / f"{name}.csv", delimiter=",", skiprows=1)
        write_inputs(x=table[:, :-1], classes=table[:, -1:])
        label = f"`clusters`, {name}, {len(table):,} × {table.shape[1] - 1}"
        print_row(label, time_sigtest("clusters"), {"mclust": time_r_peer("clusters")}, 20, "index")


def create_xgboost_forest() -> Any:
    from xgboost import XGBRFClassifier

    # At a score of one half, a row adds a quarter to a leaf's Hessian.
    return XGBRFClassifier(
        n_estimators=200, max_depth=0, min_child_weight=50 / 4, subsample=0.632,
        colsample_bynode=4 / 15, tree_method="hist", max_bin=64, n_jobs=2,
    )


def sample_labelled_events(row_count: int) -> tuple[np.ndarray, np.ndarray]:
    background, experimental = sample_events(row_count, 15, False), sample_events(row_count, 15, True)
    write_inputs(x=background, y=experimental)
    return np.vstack([background, experimental]), np.repeat([0, 1], row_count)


def compare_forest() -> None:
    from lightgbm import LGBMClassifier

    (x, y), fresh = sample_labelled_events(7500), np.vstack([sample_events(7500, 15, False), sample_events(7500, 15, True)])
    write_inputs(fresh=fresh)
    models = {
        "XGBoost": create_xgboost_forest(),
        "LightGBM": LGBMClassifier(
            boosting_type="rf", n_estimators=200, num_leaves=1024, min_child_samples=50, subsample=0.632,
            subsample_freq=1, feature_fraction_bynode=4 / 15, max_bin=64, n_jobs=2, verbose=-1,
        ),
        "scikit-learn": RandomForestClassifier(200, min_samples_leaf=50, max_features=4, n_jobs=2),
    }
    auc = lambda model: roc_auc_score(y, model.predict_proba(fresh)[:, 1])
    fits = {name: time_call(partial(model.fit, x, y), auc) for name, model in models.items()}
    others = {} if QUICK else {"ranger": time_r_peer("forest"), "smartcore": time_rust_peer("forest")}
    print_row("Forest fit, 200 trees, 15,000 × 15, leaves of 50", time_sigtest("forest"), fits | others, 5, "AUC")
    predictions = {name: time_call(partial(model.predict_proba, fresh)) for name, model in models.items()}
    print_row("Forest prediction, 15,000 rows", time_sigtest("predict"), predictions, 2)
    print_row("One shuffle with retraining, same size", (time_sigtest("retrain", 9)[0] / 10, 0), {"an XGBoost fit": fits["XGBoost"]}, 5)


def compare_shuffles() -> None:
    scores = RNG.random((10_000, 1))
    write_inputs(x=scores[:5000], y=scores[5000:])
    ranks = scores.ravel().argsort().argsort().astype(float)

    def permute_ranks() -> None:
        for _ in range(20):
            RNG.permuted(np.broadcast_to(ranks, (500, 10_000)), axis=1)[:, :5000].sum(axis=1)

    print_row("10,000 shuffles of 10,000 scores", time_sigtest("shuffles", 10_000), {"NumPy": time_call(permute_ranks)}, 5)


def compare_search() -> None:
    x, y = sample_labelled_events(12_322)
    fit = time_call(lambda: create_xgboost_forest().fit(x, y))
    print_row("Search, 999 shuffles, 12,322 + 12,322 × 15", time_sigtest("search", 999), {"three XGBoost fits": (3 * fit[0], 0)}, 1)


def compare_gradients() -> None:
    x = sample_events(10_000, 15, False)
    scores = np.tanh(x[:, 0] + x[:, 1] * x[:, 2])
    write_inputs(x=x, y=scores[:, None])

    def estimate_gradients() -> None:
        design, (i, j) = np.c_[np.ones(len(x)), x], np.triu_indices(16)
        terms, half = np.c_[design[:, i] * design[:, j], design * scores[:, None]], (x**2).sum(axis=1) / 8
        for start in range(0, len(x), 250):
            weights = (x[start : start + 250] / 4) @ x.T
            weights -= half
            weights -= half[start : start + 250, None]
            sums = np.exp(weights, out=weights) @ terms
            normal = np.empty((len(sums), 16, 16))
            normal[:, i, j] = normal[:, j, i] = sums[:, : len(i)]
            np.linalg.solve(normal, sums[:, len(i) :, None])

    print_row("Local linear gradients, 10,000 × 15", time_sigtest("gradients"), {"NumPy": time_call(estimate_gradients)}, 3)


def compare_subspace() -> None:
    # ATHENA's package file imports optimisers that its active subspaces do not need.
    specification = importlib.util.find_spec("athena")
    if specification is None:
        raise ModuleNotFoundError("athena is not installed; run `pip install athena-mathlab`")
    sys.modules["athena"] = importlib.util.module_from_spec(specification)
    from athena.active import ActiveSubspaces

    x, expected = sample_events(5000, 10, False), np.c_[np.ones(10), np.resize([1, -1], 10)] / 10**0.5
    scores = np.sin(x @ expected[:, 0]) + 0.5 * (x @ expected[:, 1]) ** 2
    write_inputs(x=x, y=scores[:, None], expected=expected.T)

    def fit_athena() -> np.ndarray:
        fit = ActiveSubspaces(dim=2, method="local", n_boot=1)
        fit.fit(inputs=x, outputs=scores)
        return fit.W1

    peers = {"ATHENA": time_call(fit_athena, lambda estimate: np.degrees(subspace_angles(estimate, expected).max()))}
    print_row("Active subspace of a ridge function, 5,000 × 10", time_sigtest("subspace"), peers, None, "degrees off")


GROUPS: dict[str, Callable[[], None]] = {
    "em": compare_em,
    "em_untuned": compare_em_untuned,
    "em_defaults": compare_em_defaults,
    "sigclust": compare_sigclust,
    "rift": compare_rift,
    "clusters": compare_clusters,
    "forest": compare_forest,
    "shuffles": compare_shuffles,
    "search": compare_search,
    "gradients": compare_gradients,
    "subspace": compare_subspace,
}

if __name__ == "__main__":
    names = [argument for argument in sys.argv[1:] if argument != "--quick"]
    if unknown := set(names) - set(GROUPS):
        sys.exit(f"unknown group {unknown.pop()}; choose among {list(GROUPS)}")
    build = ["cargo", "build", "--quiet", "--release"]
    subprocess.run([*build, "-p", "sigtest-benches", "--bin", "speed"], cwd=HERE, check=True)
    subprocess.run([*build, "--target-dir", TARGET / "peers"], cwd=HERE / "rust", check=True)
    print("| workload | sigtest (ms) | peers (ms) | ratio | goal |\n|---|---|---|---|---|")
    for name, compare in GROUPS.items():
        if not names or name in names:
            compare()
