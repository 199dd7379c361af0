"""Times sigtest's readers against pandas, pyarrow, uproot, SciPy and anndata, on two threads.

Writes its own files to a temporary directory and prints a Markdown table of the best times. Each
peer is timed to the result that sigtest gives, a row-major float64 matrix or compressed rows of
cells, and also to its own native result. The shapes and the sums of the values must agree.
"""

import argparse
import math
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import anndata
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import scipy.io
import scipy.sparse
import uproot

REPOSITORY = Path(__file__).resolve().parents[2]
THREAD_COUNT = 2
COLUMN_COUNT = 20
GENE_COUNT = 20_000
GENES_PER_CELL = 1_000


@dataclass
class Peer:
    name: str
    read_native: Callable[[Path], Any]
    convert_result: Callable[[Any], Any]


@dataclass
class Workload:
    path: Path
    kind: str
    peers: list[Peer]


def stack_columns(columns: Any) -> np.ndarray:
    return np.ascontiguousarray(np.array(list(columns), np.float64).T)


def convert_frame(frame: pd.DataFrame) -> np.ndarray:
    return np.ascontiguousarray(frame.to_numpy(np.float64))


def convert_arrow(table: pa.Table) -> np.ndarray:
    return convert_frame(table.to_pandas())


def read_tree(path: Path) -> dict[str, np.ndarray]:
    with ThreadPoolExecutor(THREAD_COUNT) as executor, uproot.open(path) as file:
        return dict(file["Events"].arrays(library="np", decompression_executor=executor))


def generate_table(megabytes: float, bytes_per_value: float) -> pa.Table:
    row_count = math.ceil(megabytes * 1e6 / bytes_per_value / COLUMN_COUNT)
    generator = np.random.default_rng(0)
    return pa.table({f"x{i}": generator.normal(size=row_count) for i in range(COLUMN_COUNT)})


def generate_counts(megabytes: float, bytes_per_entry: float) -> scipy.sparse.csr_matrix:
    """Each cell has one gene of every run of GENE_COUNT / GENES_PER_CELL genes."""
    cell_count = math.ceil(megabytes * 1e6 / bytes_per_entry / GENES_PER_CELL)
    generator = np.random.default_rng(0)
    step = GENE_COUNT // GENES_PER_CELL
    indices = generator.integers(step, size=(cell_count, GENES_PER_CELL), dtype=np.int32)
    indices += np.arange(0, GENE_COUNT, step, dtype=np.int32)
    counts = generator.geometric(0.4, indices.size).astype(np.float32)
    offsets = np.arange(cell_count + 1) * GENES_PER_CELL
    return scipy.sparse.csr_matrix((counts, indices.ravel(), offsets), (cell_count, GENE_COUNT))


def write_workloads(directory: Path, megabytes: float) -> Iterator[Workload]:
    path = directory / "table.csv"
    pyarrow.csv.write_csv(generate_table(megabytes, 19), path)
    pandas_peer = Peer("pandas", pd.read_csv, convert_frame)
    arrow_peer = Peer("pyarrow", pyarrow.csv.read_csv, convert_arrow)
    yield Workload(path, "table", [pandas_peer, arrow_peer])

    path = directory / "table.parquet"
    pyarrow.parquet.write_table(generate_table(megabytes, 8), path)
    yield Workload(path, "table", [Peer("pyarrow", pyarrow.parquet.read_table, convert_arrow)])

    path = directory / "table.root"
    table = generate_table(megabytes, 7.5)
    with uproot.recreate(path) as file:
        tree = file.mktree("Events", dict.fromkeys(table.column_names, np.float64))
        for batch in table.to_batches(50_000):
            tree.extend({name: batch[name].to_numpy() for name in table.column_names})
    peer = Peer("uproot", read_tree, lambda arrays: stack_columns(arrays.values()))
    yield Workload(path, "table", [peer])

    path = directory / "counts.mtx"
    scipy.io.mmwrite(path, generate_counts(megabytes, 12).T.astype(np.int32))
    yield Workload(path, "counts", [Peer("SciPy", scipy.io.mmread, lambda coo: coo.T.tocsr())])

    for name, compression, bytes_per_entry in [("counts", None, 8), ("gzip", "gzip", 2.5)]:
        path = directory / f"{name}.h5ad"
        cells = anndata.AnnData(generate_counts(megabytes, bytes_per_entry))
        cells.write_h5ad(path, compression=compression)
        yield Workload(path, "counts", [Peer("anndata", anndata.read_h5ad, lambda data: data.X)])


def time_peer(peer: Peer, path: Path, expected: list[float]) -> tuple[float, float]:
    """The seconds to the native result, and to sigtest's."""
    start = time.perf_counter()
    native = peer.read_native(path)
    native_seconds = time.perf_counter() - start
    matrix = peer.convert_result(native)
    seconds = time.perf_counter() - start
    values = matrix.data if scipy.sparse.issparse(matrix) else matrix
    np.testing.assert_allclose([*matrix.shape, values.sum(dtype=np.float64)], expected, rtol=1e-8)
    return native_seconds, seconds


def run_sigtest(program: Path, workload: Workload) -> list[float]:
    """The seconds, the shape and the sum."""
    environment = {**os.environ, "RAYON_NUM_THREADS": str(THREAD_COUNT)}
    output = subprocess.check_output([program, workload.kind, workload.path], env=environment)
    return [float(field) for field in output.split()]


def build_program() -> Path:
    options = ["--release", "-p", "sigtest-benches", "--features", "formats", "--bin", "read_file"]
    subprocess.run(["cargo", "build", *options], cwd=REPOSITORY, check=True)
    return REPOSITORY / os.environ.get("CARGO_TARGET_DIR", "target") / "release/read_file"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=200, help="the minimum file size")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--program", type=Path, help="a `read_file` that is already built")
    arguments = parser.parse_args()
    program = (arguments.program or build_program()).resolve()
    pa.set_cpu_count(THREAD_COUNT)
    scipy.io._fast_matrix_market.PARALLELISM = THREAD_COUNT

    print("| File | MB | sigtest, s | Peer | Same result, s | Ratio | Native result, s | Ratio |")
    print("|---|---|---|---|---|---|---|---|")
    repeats = range(arguments.repeats)
    with tempfile.TemporaryDirectory() as directory:
        for workload in write_workloads(Path(directory), arguments.megabytes):
            path = workload.path
            seconds, *expected = min(run_sigtest(program, workload) for _ in repeats)
            for peer in workload.peers:
                native, same = np.min([time_peer(peer, path, expected) for _ in repeats], axis=0)
                print(
                    f"| {path.name} | {path.stat().st_size / 1e6:.0f} | {seconds:.2f} "
                    f"| {peer.name} | {same:.2f} | {same / seconds:.1f}x "
                    f"| {native:.2f} | {native / seconds:.1f}x |",
                    flush=True,
                )
            path.unlink()


if __name__ == "__main__":
    main()
