"""`textnb net`: Bayesian networks."""

import sys
from itertools import chain

import click

from textnb.bulk.decisions import DecisionOptions, record_of
from textnb.cli import model_options, options
from textnb.cli.output import complain, row_of, say, write_json, write_records, write_table
from textnb.cli.progress import reporting
from textnb.cli.table import alpha, categorical, ignore, table_file
from textnb.core.progress import WarningLog
from textnb.errors import plural
from textnb.store import replacing
from textnb.tables import BayesianNetwork
from textnb.tables.estimator import TableFile
from textnb.tables.graph import states_of
from textnb.tables.network_files import save_network
from textnb.tables.rows import frame_of
from textnb.tables.structure import schema_of

_network_path = click.argument("network_path", metavar="FILE.bif", type=options.PATH)
_target = click.argument("target", type=options.WORDS)


def _warn(log: WarningLog) -> None:
    with reporting() as progress:
        progress.warn(log.messages)


def _assignment(network: BayesianNetwork, texts: tuple[str, ...]) -> dict[str, str]:
    assignment: dict[str, str] = {}
    for text in texts:
        if "=" not in text:
            raise click.UsageError(f"Write {text!r} as VARIABLE=STATE, such as smoke=yes.")
        # Either side may hold the sign too, as the state ">=7.5" does.
        signs = [n for n, sign in enumerate(text) if sign == "="]
        cut = next((n for n in signs if text[:n].strip() in network.variables), signs[0])
        name, state = text[:cut].strip(), text[cut + 1 :].strip()
        if assignment.setdefault(name, state) != state:
            raise click.UsageError(f"{name!r} is given as both {assignment[name]!r} and {state!r}. Give one.")
    return assignment


@click.group()
def net() -> None:
    """Fit and query Bayesian networks.

    \b
    Examples:
      textnb net fit patients.csv -o lungs.bif
      textnb net query lungs.bif cancer --given smoke=yes
    """


@net.command()
@table_file
@click.option(
    "-o",
    "--output",
    type=options.PATH,
    default="-",
    metavar="FILE",
    help="A .bif file, a .dot file, or else a model file.  [default: BIF on standard output]",
)
@click.option(
    "--edge",
    "edges",
    type=options.WORDS,
    nargs=2,
    multiple=True,
    metavar="PARENT CHILD",
    help="An edge. Repeat it for each.  [default: learned]",
)
@click.option(
    "--max-parents",
    type=click.IntRange(min=0),
    default=3,
    metavar="N",
    help="The most parents that learning gives a variable.  [default: 3]",
)
@alpha
@ignore
@categorical
@options.force
def fit(
    file: TableFile,
    output: str,
    edges: tuple[tuple[str, str], ...],
    max_parents: int,
    alpha: float,
    ignore: tuple[str, ...],
    categorical: tuple[str, ...],
    force: bool,
) -> None:
    """Make a network with a variable for each column of a table.

    Unless you give the edges, they are learned by hill climbing on BIC.

    \b
    Examples:
      textnb net fit patients.csv --ignore id -o lungs.bif
      textnb net fit patients.csv --edge smoke cancer --edge cancer xray -o lungs.bif
    """
    network = BayesianNetwork(
        edges or None, alpha=alpha, max_parents=max_parents, ignore=ignore, categorical=categorical
    )
    log = WarningLog()
    frame = frame_of(file.path, chain(*edges, ignore, categorical), encoding=file.encoding, progress=log)
    network.fit(frame)
    complain("", f"{file.path}: {plural(len(frame), 'row')} ({', '.join(frame.remarks)}).")
    _warn(log)
    if output == "-":
        sys.stdout.write(network.to_bif())
        return
    save_network(network.variables, output, frame.sources, replacing(force))
    sizes = f"{plural(len(network.variables), 'variable')}, {plural(len(network.edges), 'edge')}"
    say(f"Saved {output}: {sizes}.")
    rows = [(name, len(own.states), ", ".join(own.parents)) for name, own in network.variables.items()]
    write_table(["variable", "states", "parents"], rows)


@net.command()
@_network_path
@_target
@click.option(
    "--given", type=options.WORDS, multiple=True, metavar="VAR=STATE", help="Evidence. May be repeated."
)
@options.report_format
def query(network_path: str, target: str, given: tuple[str, ...], format: str) -> None:
    """Give the exact probability of each state of the variable TARGET.

    \b
    Example:
      textnb net query asia.bif lung --given smoke=yes --given xray=yes
    """
    network = BayesianNetwork.load(network_path)
    posterior = network.query(target, _assignment(network, given))
    if format == "json":
        write_json(posterior)
    else:
        write_table([target, "probability"], [(state, f"{p:.6g}") for state, p in posterior.items()])


@net.command()
@_network_path
@click.argument("states", metavar="VAR=STATE...", type=options.WORDS, nargs=-1, required=True)
def joint(network_path: str, states: tuple[str, ...]) -> None:
    """Give the probability of some states together.

    \b
    Example:
      textnb net joint asia.bif smoke=yes lung=yes
    """
    network = BayesianNetwork.load(network_path)
    say(f"{network.joint(_assignment(network, states)):.12g}")


@net.command()
@_network_path
@_target
@table_file
@options.top
@model_options.row_decision
@options.records_format
def classify(
    network_path: str,
    target: str,
    file: TableFile,
    top: int,
    decision: DecisionOptions,
    format: str | None,
) -> None:
    """Decide the variable TARGET in each row of a table, from the row's other cells.

    \b
    Example:
      textnb net classify lungs.bif cancer new-patients.csv
    """
    network = BayesianNetwork.load(network_path)
    rule = decision.rule(states_of(network.variables, target))
    log = WarningLog()
    frame = file.rows_for(schema_of(network.variables, target), log)
    predictions = network.classify_many(frame, target, **vars(rule))
    write_records(
        (record_of(frame.place(n), p, top) for n, p in enumerate(predictions)), format, as_row=row_of
    )
    _warn(log)


@net.command()
@_network_path
def dot(network_path: str) -> None:
    """Write the graph in Graphviz's DOT language.

    \b
    Example:
      textnb net dot asia.bif | dot -Tsvg > asia.svg
    """
    sys.stdout.write(BayesianNetwork.load(network_path).to_dot())
