"""Fits the trees of `clcl train`, which runs it as `fit.py FOLDER`.

Reads table.json there, writes model.json and answers.json, and prints a report. Both trees answer
a yes-or-no question: is the CPU faster, and does fusing pay. They are fitted to lose little time,
by two measures: the mean over cases, and the cases' total. To beat is to lose less by both.
"""

from __future__ import annotations

import itertools
import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Iterator

try:
    import numpy as np
    from sklearn.tree import DecisionTreeRegressor  # type: ignore
except ImportError:
    sys.exit(3)

Array = Any
Node = dict[str, Any]


@dataclass(frozen=True)
class Question:
    name: str
    yes: str
    no: str
    margin: float  # Yes has to be this many times faster.
    folds: int  # Into which validation divides the programs, if there are that many.
    target: int  # The accuracy aimed at, in percent.

    def answer(self, ratio: float) -> str:
        return self.yes if ratio < 1 else self.no


AFFINITY = Question("affinity", "cpu", "gpu", margin=1.0, folds=20, target=90)
FUSION = Question("fusion", "fuse", "separate", margin=1.1, folds=7, target=85)
INNER_FOLDS = 4


@dataclass(frozen=True)
class Shape:
    depth: int
    least_leaf: int
    # What a wrong class costs a split, beside the error in the logarithm of the ratio.
    class_weight: float


SHAPES = [Shape(*values) for values in itertools.product((2, 4, 6), (12, 4), (1.0, 8.0))]


@dataclass(frozen=True)
class Cases:
    """A case is a job or a pair. It has one row for each way to say yes, such as a mix."""

    programs: Array  # By case and member.
    features: Array  # By case, row and feature.
    yes: Array  # Seconds, by case and row.
    no: Array
    margin: float

    @staticmethod
    def read(cases: list[Any], margin: float) -> Cases:
        def column(read: Callable[[Any], Any]) -> Array:
            return np.array([[read(row) for row in case["rows"]] for case in cases])

        return Cases(
            np.array([case["programs"] for case in cases]),
            column(lambda row: [value for _, value in row["features"]]).astype(np.float32),
            column(lambda row: row["yes"]),
            column(lambda row: row["no"]),
            margin,
        )

    def select(self, mask: Array) -> Cases:
        return Cases(
            self.programs[mask], self.features[mask], self.yes[mask], self.no[mask], self.margin
        )

    @property
    def ratios(self) -> Array:
        """Below 1 where yes is the right answer."""
        return self.margin * self.yes / self.no

    @property
    def rows(self) -> Array:
        return self.features.reshape(-1, self.features.shape[2])

    @property
    def commonest(self) -> float:
        """The ratio nearest to 1 that gives the commonest answer."""
        return 0.99 if np.mean(self.ratios < 1) > 0.5 else 1.0

    @property
    def perfect(self) -> Array:
        return np.minimum(self.yes.min(axis=1), self.no[:, 0])

    @property
    def prices(self) -> Array:
        """What a second adds to the time lost, by measure and case."""
        perfect = self.perfect
        return 1 / np.array([perfect * len(perfect), np.full(len(perfect), perfect.sum())])

    def time_lost(self, predicted: Array) -> Array:
        """What following the predictions costs against the fastest choices, by measure."""
        best_row = self.yes[np.arange(len(predicted)), predicted.argmin(axis=1)]
        taken = np.where(predicted.min(axis=1) < 1, best_row, self.no[:, 0])
        return self.prices @ (taken - self.perfect)

    def beats_commonest(self, predicted: Array) -> bool:
        always = np.full(predicted.shape, self.commonest)
        return bool(np.all(self.time_lost(predicted) < self.time_lost(always)))


class Tree:
    """Each leaf holds the ratio of what its samples cost with yes and with no, and so its class."""

    def __init__(self, cases: Cases, shape: Shape) -> None:
        price = cases.prices.sum(axis=0)[:, None]
        yes, no = (price * cases.margin * cases.yes).ravel(), (price * cases.no).ravel()
        logs = np.log(cases.ratios).ravel()
        # A sample weighs what the wrong answer would lose, and a tie next to nothing.
        weights = np.abs(yes - no) + 1e-6 * no
        self.regressor = DecisionTreeRegressor(
            max_depth=shape.depth, min_samples_leaf=shape.least_leaf, random_state=0
        ).fit(cases.rows, np.column_stack([logs, shape.class_weight * (logs < 0)]), weights)
        reached = self.regressor.decision_path(cases.rows).T
        self.ratios = (reached @ yes) / (reached @ no)
        self.overruled: list[int] = []

    def leaves(self, cases: Cases) -> Array:
        return self.regressor.apply(cases.rows).reshape(cases.yes.shape)

    def overrule(self, cases: Cases, unseen: Array) -> None:
        """Gives the commonest answer in each leaf for whose samples `unseen` does not beat it."""
        leaves, commonest = self.leaves(cases), cases.commonest
        for i in np.unique(leaves):
            dissents = (self.ratios[i] < 1) != (commonest < 1)
            if dissents and not cases.beats_commonest(np.where(leaves == i, unseen, commonest)):
                self.ratios[i] = commonest
                self.overruled.append(i)

    def predict(self, cases: Cases) -> Array:
        return self.ratios[self.leaves(cases)]

    def nodes(self, question: Question, names: list[str]) -> list[Node]:
        tree = self.regressor.tree_
        return [
            leaf(question, float(self.ratios[i]), int(tree.n_node_samples[i]))
            if tree.children_left[i] < 0
            else {
                "feature": names[tree.feature[i]],
                "threshold": float(tree.threshold[i]),
                "at_most": int(tree.children_left[i]),
                "above": int(tree.children_right[i]),
            }
            for i in range(tree.node_count)
        ]


def leaf(question: Question, ratio: float, samples: int) -> Node:
    return {"class": question.answer(ratio), "ratio": ratio, "samples": samples}


def cross_predict(cases: Cases, folds: int, fit: Callable[[Cases], Tree]) -> Array:
    """Each case's ratios from a tree that saw none of its programs, or else the commonest."""
    numbers = np.unique(cases.programs, return_inverse=True)[1].reshape(cases.programs.shape)
    case_folds = np.sort(numbers % folds, axis=1)
    predicted = np.full(cases.yes.shape, cases.commonest)
    for left_out in np.unique(case_folds, axis=0):
        tested = (case_folds == left_out).all(axis=1)
        trained = ~np.isin(case_folds, left_out).any(axis=1)
        if trained.any():
            predicted[tested] = fit(cases.select(trained)).predict(cases.select(tested))
    return predicted


def accuracy(actual: Array, predicted: Array) -> float:
    return float(np.mean((actual < 1) == (predicted < 1)))


def fit_best(cases: Cases) -> Tree:
    """Validates shapes and leaves within these cases alone. A tie goes to the simpler shape."""
    unseen = {
        shape: cross_predict(cases, INNER_FOLDS, lambda part: Tree(part, shape)) for shape in SHAPES
    }
    best = min(SHAPES, key=lambda shape: float(cases.time_lost(unseen[shape]).sum()))
    tree = Tree(cases, best)
    tree.overrule(cases, unseen[best])
    return tree


def validation(question: Question, cases: Cases, predicted: Array) -> Iterator[str]:
    actual = cases.ratios
    yield f"Accuracy on programs left out of training (target {question.target}%):"
    yield f"  {'':<18}{'samples':>8}{'cases':>8}{'time lost: mean':>18}{'in all':>10}"
    for name, answers in (
        ("the tree", predicted),
        (f"always {question.answer(cases.commonest)}", np.full(actual.shape, cases.commonest)),
    ):
        by_case = accuracy(actual.min(axis=1), answers.min(axis=1))
        mean, in_all = cases.time_lost(answers)
        yield (
            f"  {name:<18}{accuracy(actual, answers):>8.1%}{by_case:>8.1%}"
            f"{mean:>18.1%}{in_all:>10.1%}"
        )
    yield (
        f"  {np.sum(actual < 1)} samples are {question.yes}. The tree finds "
        f"{np.sum((actual < 1) & (predicted < 1))} of them, and says so wrongly of "
        f"{np.sum((actual >= 1) & (predicted < 1))} others."
    )


def drawing(nodes: list[Node], index: int = 0, indent: str = "  ") -> Iterator[str]:
    node = nodes[index]
    if "feature" not in node:
        yield f"{indent}{node['class']} (ratio {node['ratio']:.3g}, {node['samples']} samples)"
        return
    for relation, child in (("<=", node["at_most"]), (">", node["above"])):
        yield f"{indent}{node['feature']} {relation} {node['threshold']:.4g}"
        yield from drawing(nodes, child, indent + "| ")


def learn(question: Question, listed: list[Any]) -> tuple[list[Node], list[list[float]]]:
    """Prints a tree's report. Returns its nodes, and scikit-learn's ratios for each case."""
    if not listed:
        print(f"The {question.name} tree has no samples, and always says {question.no}.\n")
        return [leaf(question, 1.0, 0)], []
    cases = Cases.read(listed, question.margin)
    names = [name for name, _ in listed[0]["rows"][0]["features"]]
    tree = fit_best(cases)
    predicted = cross_predict(cases, question.folds, fit_best)
    commonest = question.answer(cases.commonest)
    if cases.beats_commonest(predicted):
        verdict = (
            f"The tree beats always {commonest}. "
            f"Leaves that do not, and so say {commonest}: {len(tree.overruled)}."
        )
    else:
        tree.overrule(cases, np.full(predicted.shape, cases.commonest))
        verdict = f"The tree does not beat always {commonest}, so every leaf says {commonest}."
    nodes = tree.nodes(question, names)
    print(
        f"The {question.name} tree, from {cases.yes.size} samples of {len(listed)} cases "
        f"and {len(np.unique(cases.programs))} programs:"
    )
    print(*drawing(nodes), "Feature importances:", sep="\n")
    for importance, name in sorted(zip(tree.regressor.feature_importances_, names), reverse=True):
        print(f"  {name:<22}{importance:6.1%} {'#' * round(40 * importance)}".rstrip())
    print(*validation(question, cases, predicted), f"  {verdict}", "", sep="\n")
    return nodes, tree.predict(cases).tolist()


def main(folder: Path) -> None:
    table = json.loads((folder / "table.json").read_text(encoding="utf-8"))
    programs = {case["programs"][0] for case in table["affinity"]}
    if len(programs) < 2:
        sys.exit(f"validation needs samples of two programs or more, but has {len(programs)}")
    affinity, job_ratios = learn(AFFINITY, table["affinity"])
    fusion, pair_ratios = learn(FUSION, table["fusion"])
    mixes = table["mixes"]
    model = {
        "version": 1,
        "cpu": table["cpu"],
        "gpu": table["gpu"],
        "affinity": {"nodes": affinity},
        "fusion": {"mixes": mixes, "nodes": fusion},
    }
    answers = {
        "affinity": [ratios[0] for ratios in job_ratios],
        "fusion": [mixes[np.argmin(each)] if min(each) < 1 else None for each in pair_ratios],
    }
    (folder / "model.json").write_text(json.dumps(model, indent=1) + "\n")
    (folder / "answers.json").write_text(json.dumps(answers))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
