"""Pack the collections. One whose files are not in the source folder stays as it is."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from titles import Speller

from setwise import GeneSets, read_gmt, read_go
from setwise.io.text import read_bytes
from setwise.knowledge.collections import COLLECTIONS, RELEASES_NAME, write_packed
from setwise.knowledge.gene_ids import current_symbols

# The genes with the smallest p-values of each pathway, as many as decoupler takes by default.
PROGENY_GENES = 500
GO_SIZES = (5, 2000)
_RENAMED = {"celltypes": "cell-types", "cancer-programs-3ca": "cancer-programs"}
_MSIGDB = {
    "h.all": "hallmark",
    "mh.all": "hallmark",
    "c2.cp.reactome": "reactome",
    "m2.cp.reactome": "reactome",
    "c8.all": "cell-types",
    "m8.all": "cell-types",
    "c4.3ca": "cancer-programs",
    **{
        f"{part}.go.{aspect}": f"go-{aspect}"
        for part in ("c5", "m5")
        for aspect in ("bp", "cc", "mf")
    },
}
_SPECIES = {"Hs": "human", "Homo_sapiens": "human", "Mm": "mouse", "Mus_musculus": "mouse"}
_GAF = {"goa_human": "human", "mgi": "mouse"}

# The collection's name, the species, the release and the sets.
Source = tuple[str, str, str, GeneSets]


def build(source_folder: Path, target_folder: Path) -> None:
    files = sorted(path for path in source_folder.rglob("*") if path.is_file())
    terms, ontology = _go_terms(files)
    sources = [*_gmt_files(files, ontology), *_annotations(files, ontology), *_progeny(files)]
    ordinary = [*terms.values()]
    ordinary += [
        text for s in sources if s[0] == "wikipathways" for text in s[3].descriptions.values()
    ]
    releases_path = target_folder / RELEASES_NAME
    releases = json.loads(releases_path.read_bytes()) if releases_path.exists() else {}
    built = set()
    for name, species, release, sets in sources:
        if (name, species) in built:
            raise SystemExit(f"{source_folder} holds {name} for {species} twice; remove one")
        built.add((name, species))
        if "MSigDB" in release:
            if not terms:
                raise SystemExit("MSigDB's titles are spelled after GO's: add go-basic.obo")
            sets = _titled(sets, terms, ordinary)
        sets = _with_current_symbols(sets, species)
        write_packed(sets, target_folder / f"{name}.{species}.npz")
        releases.setdefault(name, {})[species] = release
        print(f"{name}, {species}, {release}: {len(sets):,} sets")
    releases_path.write_text(json.dumps(releases, indent=2, sort_keys=True) + "\n")


def _named(files: list[Path], pattern: str) -> Iterator[tuple[Path, re.Match[str]]]:
    for path in files:
        if match := re.fullmatch(pattern, path.name.removesuffix(".gz")):
            yield path, match


def _go_terms(files: list[Path]) -> tuple[dict[str, str], str]:
    """Give each term's name, and the ontology's release."""
    for path, match in _named(files, r"go-terms\.(.+)\.tsv"):
        table = pd.read_csv(path, sep="\t", keep_default_na=False)
        return dict(zip(table["go_id"], table["name"], strict=True)), match[1]
    for path, _ in _named(files, r"go-basic\.obo"):
        text = read_bytes(path).decode()
        release = re.findall(r"^data-version: (?:releases/)?(\S+)", text, re.MULTILINE)[0]
        return dict(re.findall(r"^id: (GO:\d+)\nname: (.+)", text, re.MULTILINE)), release
    return {}, "unknown"


def _gmt_files(files: list[Path], ontology: str) -> Iterator[Source]:
    for path, match in _named(files, r"(.+)\.v([\d.]+)\.(Hs|Mm)\.symbols\.gmt"):
        if match[1] in _MSIGDB:
            yield _MSIGDB[match[1]], _SPECIES[match[3]], f"MSigDB {match[2]}", read_gmt(path)
    for path, match in _named(files, r"wikipathways-(\d+)-gmt-(Homo_sapiens|Mus_musculus)\.gmt"):
        # A set is named as in "Statin pathway%WikiPathways_20260810%WP430%Homo sapiens".
        sets = read_gmt(path)
        parts = {name: name.rsplit("%", 3) for name in sets}
        titles = {own[2]: own[0] for own in parts.values()}
        sets = GeneSets({own[2]: sets[name] for name, own in parts.items()}, titles)
        yield "wikipathways", _SPECIES[match[2]], str(pd.Timestamp(match[1]).date()), sets
    for path, match in _named(files, r"([\w-]+)\.(human|mouse)\.(.+)\.gmt"):
        name, sets = _RENAMED.get(match[1], match[1]), read_gmt(path)
        release = match[3].replace("msigdb-", "MSigDB ").replace("seurat-", "Seurat ")
        if name == "hallmark" and "MSigDB" not in release:
            release = f"MSigDB {release}"
        elif name == "cell-cycle":
            sets = GeneSets(sets, {"S": "S phase", "G2M": "G2/M phase"})
        elif name.startswith("go-") and "MSigDB" not in release:
            release = _go_release(ontology, release)
        if name in COLLECTIONS:
            yield name, match[2], release, sets


def _go_release(ontology: str, annotations: str) -> str:
    return f"GO {ontology}, annotations {annotations}"


def _annotations(files: list[Path], ontology: str) -> Iterator[Source]:
    for path, match in _named(files, r"(goa_human|mgi)\.gaf"):
        obo = [path for path, _ in _named(files, r"go-basic\.obo")]
        if not obo:
            raise SystemExit(f"{path.name} needs the ontology: add go-basic.obo")
        date = re.findall(rb"^!date-generated: (\d+-\d+)", read_bytes(path), re.MULTILINE)
        release = _go_release(ontology, date[0].decode() if date else "undated")
        for aspect in ("bp", "cc", "mf"):
            sets = read_go(obo[0], path, aspect=aspect.upper())
            sets = sets.selected((sets.sizes >= GO_SIZES[0]) & (sets.sizes <= GO_SIZES[1]))
            yield f"go-{aspect}", _GAF[match[1]], release, sets


def _progeny(files: list[Path]) -> Iterator[Source]:
    """The publisher's full model, written as a table, has `p.value` for `p_value`."""
    for path, match in _named(files, r"progeny\.(human|mouse)\.(.+)\.tsv"):
        table = pd.read_csv(path, sep="\t", keep_default_na=False)
        table = table.rename(columns={"p.value": "p_value"})
        table = table.sort_values(["pathway", "p_value"], kind="stable")
        sets = {
            pathway: dict(zip(rows["gene"], rows["weight"], strict=True))
            for pathway, rows in table.groupby("pathway").head(PROGENY_GENES).groupby("pathway")
        }
        version = "1.34" if match[2] == "top1000" else match[2]
        release = f"PROGENy {version}, top {PROGENY_GENES} genes"
        yield "progeny", match[1], release, GeneSets(sets, {name: name for name in sets})


def _titled(sets: GeneSets, terms: dict[str, str], ordinary: list[str]) -> GeneSets:
    """Give MSigDB's sets titles, and those from GO their term's id, as in the other species."""
    words = sorted({word for name in sets for word in name.split("_")})
    symbols = zip(words, current_symbols(words, "human"), strict=True)
    speller = Speller(ordinary, {word for word, symbol in symbols if word == symbol})
    by_name = {re.sub(r"\W+", "_", text).strip("_").upper(): term for term, text in terms.items()}
    genes, titles = {}, {}
    for name, description in sets.descriptions.items():
        key = name
        if re.match("GO(BP|CC|MF)_", name):
            term = description if description.startswith("GO:") else by_name.get(name[5:], name)
            key = name if term in genes else term
        genes[key], titles[key] = sets[name], terms.get(key) or speller.title(name)
    return GeneSets(genes, titles)


def _with_current_symbols(sets: GeneSets, species: str) -> GeneSets:
    """A symbol that the tables cannot resolve stays, as data may hold it too. A number does not."""
    old = sets.vocabulary.tolist()
    new = {
        gene: symbol or (None if gene.isdigit() else gene)
        for gene, symbol in zip(old, current_symbols(old, species), strict=True)
    }
    sets = sets.renamed(new)
    return sets.selected(sets.sizes > 0)
