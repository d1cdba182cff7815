"""`setwise demo subtypes`: train a model, measure it on other patients, and explain one call."""

import shlex
from pathlib import Path

from setwise.cli.display import say
from setwise.cli.subtypes import evaluate, predict, train

_EXPRESSION, _SAMPLES = "leukemia-expression.tsv.gz", "leukemia-samples.tsv"
_LABEL = "molecular"
# The first patient that the model does not train on.
_PATIENT = "P04008"


def run_subtype_demo(data: Path, output: Path) -> None:
    say("Molecular subtypes of acute lymphoblastic leukemia (Chiaretti et al. 2004).")
    say("The same by hand:")
    model, folder, pairs = output / "model.json.gz", output / "evaluation", output / "pairs.tsv"
    print(_commands(data, *(shlex.quote(str(path)) for path in (model, folder, pairs))), flush=True)
    expression, samples = [str(data / _EXPRESSION)], str(data / _SAMPLES)
    train(expression, _LABEL, str(model), samples, where=("split", "train"))
    predict(expression, str(model), str(pairs), explain=_PATIENT)
    where, report = ("split", "valid"), str(folder / "report.html")
    evaluate(expression, _LABEL, folder, samples, str(model), report=report, where=where)


def _commands(data: Path, model: str, folder: str, pairs: str) -> str:
    expression = f'"$data/{_EXPRESSION}"'
    labelled = f'{expression} --samples "$data/{_SAMPLES}" \\\n  --label {_LABEL} --where split'
    return (
        f"data={shlex.quote(str(data))}\n"
        f"setwise train {labelled} train -o {model}\n"
        f"setwise predict {expression} --model {model} \\\n  --explain {_PATIENT} -o {pairs}\n"
        f"setwise evaluate {labelled} valid --model {model} -o {folder} \\\n"
        f"  --report {folder}/report.html\n"
    )
