"""Rebuild the packaged gene sets and id tables: python scripts/build_knowledge FOLDER.

docs/gene-sets.md lists the files that the folder may hold.
"""

import argparse
from pathlib import Path

import ids
import sets

from setwise.knowledge.collections import FOLDER

parser = argparse.ArgumentParser("build_knowledge", description="Rebuild the packaged data.")
parser.add_argument("folder", type=Path, help="holds the source files, or ids/ and other folders")
source = parser.parse_args().folder
if not source.is_dir():
    parser.error(f"{source} is not a folder")

# The ids come first, as the sets' symbols are resolved through them.
if genes := next(source.rglob("hgnc*"), None):
    ids.build(genes.parent, FOLDER.parent / "ids")
    print("id tables rebuilt")
else:
    print("id tables kept, as there is no file from HGNC")
sets.build(source, FOLDER)
