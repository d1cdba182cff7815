"""`setwise demo`."""

import shlex
from pathlib import Path

from setwise.cli import options
from setwise.cli.compare import compare
from setwise.cli.display import say

DATA = Path(__file__).parent.parent / "demo_data"


def demo(output: options.Folder = Path("setwise-demo")) -> None:
    """Find the Gene Ontology processes that dexamethasone changes in a real experiment."""
    counts, sets = DATA / "airway-counts.tsv.gz", DATA / "go-bp.gmt.gz"
    genes, samples = DATA / "airway-genes.tsv.gz", DATA / "airway-samples.tsv"
    design, contrast = "~ cell_line + treatment", ("treatment", "dexamethasone", "untreated")
    min_size = 10
    say("GSVA of airway smooth muscle cells with and without dexamethasone (Himes et al. 2014).")
    say("The same by hand:")
    print(
        f"data={shlex.quote(str(DATA))}\n"
        f'setwise compare "$data/{counts.name}" --sets "$data/{sets.name}" \\\n'
        f'  --genes "$data/{genes.name}" --samples "$data/{samples.name}" \\\n'
        f"  --min-size {min_size} "
        f"{shlex.join(['--design', design, '--contrast', *contrast, '-o', str(output)])}\n",
        flush=True,
    )
    compare(
        [str(counts)],
        [str(sets)],
        contrast,
        output,
        str(samples),
        design,
        genes=str(genes),
        min_size=min_size,
    )
